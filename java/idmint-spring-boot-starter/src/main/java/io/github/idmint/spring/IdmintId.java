package io.github.idmint.spring;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.hibernate.annotations.IdGeneratorType;

/** Takes the {@code @Id} of a JPA entity from idmint. The field is a long, an int or a String. */
@IdGeneratorType(HibernateKeys.class)
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.FIELD, ElementType.METHOD})
public @interface IdmintId {
    /** The biz. By default it is the one for the table of the entity, or of the root of its hierarchy: see {@link TableKeys}. */
    String value() default "";
}
