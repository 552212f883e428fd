package io.github.idmint.spring;

import com.baomidou.mybatisplus.core.MybatisConfiguration;
import com.baomidou.mybatisplus.core.config.GlobalConfig;
import com.baomidou.mybatisplus.core.incrementer.DefaultIdentifierGenerator;
import com.baomidou.mybatisplus.core.incrementer.IdentifierGenerator;
import com.baomidou.mybatisplus.core.toolkit.GlobalConfigUtils;
import com.baomidou.mybatisplus.core.toolkit.IdWorker;
import org.apache.ibatis.session.SqlSessionFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.BeanPostProcessor;

/**
 * Hands the keys to an application's own SqlSessionFactory, since MyBatis-Plus gives them only to the one that it configures itself.
 * A factory keeps a generator that the application wrote.
 */
record MybatisPlusSetting(ObjectProvider<MybatisPlusKeys> keys) implements BeanPostProcessor {
    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (bean instanceof SqlSessionFactory factory && factory.getConfiguration() instanceof MybatisConfiguration configuration) {
            GlobalConfig global = GlobalConfigUtils.getGlobalConfig(configuration);
            IdentifierGenerator current = global.getIdentifierGenerator();
            if (current == null || current.getClass() == DefaultIdentifierGenerator.class) {
                global.setIdentifierGenerator(keys.getObject());
                IdWorker.setIdentifierGenerator(keys.getObject());
            }
        }
        return bean;
    }
}
