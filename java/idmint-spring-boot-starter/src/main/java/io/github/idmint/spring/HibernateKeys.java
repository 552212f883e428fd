package io.github.idmint.spring;

import java.lang.reflect.Field;
import java.lang.reflect.Member;
import java.lang.reflect.Method;
import java.util.EnumSet;
import org.hibernate.engine.config.spi.ConfigurationService;
import org.hibernate.engine.spi.SharedSessionContractImplementor;
import org.hibernate.generator.AnnotationBasedGenerator;
import org.hibernate.generator.BeforeExecutionGenerator;
import org.hibernate.generator.EventType;
import org.hibernate.generator.GeneratorCreationContext;
import org.hibernate.id.IdentifierGenerationException;
import org.hibernate.type.Type;
import org.springframework.util.ClassUtils;

/** The generator behind {@link IdmintId}, for Hibernate 6.2 and later. */
public final class HibernateKeys implements BeforeExecutionGenerator, AnnotationBasedGenerator<IdmintId> {
    static final String SETTING = "idmint.table_keys";

    private static final long serialVersionUID = 1L;

    private transient TableKeys keys; // null in a test slice that has no idmint, which may still read
    private String biz;
    private Class<?> memberType;

    @Override
    public void initialize(IdmintId annotation, Member member, GeneratorCreationContext context) {
        memberType = member instanceof Field field ? field.getType() : ((Method) member).getReturnType();
        keys = (TableKeys) context.getServiceRegistry().requireService(ConfigurationService.class).getSettings().get(SETTING);
        if (keys == null) {
            return;
        }
        // All classes of a hierarchy share one space of keys, even if each has its own table.
        String table = context.getPersistentClass().getRootTable().getName();
        biz = annotation.value().isEmpty() ? keys.bizOf(table) : annotation.value();
        keys.expect(biz);
    }

    @Override
    public Object generate(SharedSessionContractImplementor session, Object entity, Object current, EventType event) {
        if (keys == null) {
            throw new IdentifierGenerationException("@IdmintId needs an EntityManagerFactory that is a Spring bean, and idmint's auto-configuration");
        }
        Class<?> type = keyType(session, entity);
        if (type == Integer.class) {
            return Math.toIntExact(keys.ofBiz(biz).number());
        }
        if (type == String.class) {
            return keys.ofBiz(biz).text();
        }
        if (type == Long.class) {
            return keys.ofBiz(biz).number();
        }
        throw new IdentifierGenerationException("a field with @IdmintId must be a long, an int or a String, not " + type.getName());
    }

    @Override
    public EnumSet<EventType> getEventTypes() {
        return EnumSet.of(EventType.INSERT);
    }

    // Only Hibernate knows the type of a generic field, but for an @IdClass it names the whole class.
    private Class<?> keyType(SharedSessionContractImplementor session, Object entity) {
        Type type = session.getEntityPersister(null, entity).getIdentifierType();
        return type.isComponentType() ? ClassUtils.resolvePrimitiveIfNecessary(memberType) : type.getReturnedClass();
    }
}
