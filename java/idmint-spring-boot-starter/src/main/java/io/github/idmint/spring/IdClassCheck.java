package io.github.idmint.spring;

import jakarta.persistence.EntityManagerFactory;
import jakarta.persistence.metamodel.EntityType;
import java.lang.reflect.AnnotatedElement;
import org.hibernate.Version;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.util.ReflectionUtils;

/** Refuses {@link IdmintId} inside an {@code @IdClass} under a Hibernate that would ignore it, and insert the row with no key. */
record IdClassCheck(ObjectProvider<EntityManagerFactory> factories) implements SmartInitializingSingleton {
    @Override
    public void afterSingletonsInstantiated() {
        if (Version.getVersionString().matches("6\\.[0-5]\\..*")) {
            factories.forEach(factory -> factory.getMetamodel().getEntities().forEach(IdClassCheck::check));
        }
    }

    private static void check(EntityType<?> entity) {
        if (!entity.hasSingleIdAttribute() && entity.getJavaType() != null) {
            ReflectionUtils.doWithFields(entity.getJavaType(), IdClassCheck::refuseIfAnnotated);
            ReflectionUtils.doWithMethods(entity.getJavaType(), IdClassCheck::refuseIfAnnotated);
        }
    }

    private static void refuseIfAnnotated(AnnotatedElement member) {
        if (member.isAnnotationPresent(IdmintId.class)) {
            throw new IllegalStateException("@IdmintId inside an @IdClass needs Hibernate 6.6 (Spring Boot 3.4) or later, and this is "
                    + Version.getVersionString() + ": " + member);
        }
    }
}
