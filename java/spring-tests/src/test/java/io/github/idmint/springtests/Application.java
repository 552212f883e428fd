package io.github.idmint.springtests;

import com.baomidou.mybatisplus.annotation.IdType;
import com.baomidou.mybatisplus.annotation.TableId;
import com.baomidou.mybatisplus.core.MybatisConfiguration;
import com.baomidou.mybatisplus.core.MybatisSqlSessionFactoryBuilder;
import com.baomidou.mybatisplus.core.mapper.BaseMapper;
import io.github.idmint.spring.IdmintId;
import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import jakarta.persistence.Inheritance;
import jakarta.persistence.InheritanceType;
import jakarta.persistence.MappedSuperclass;
import javax.sql.DataSource;
import org.apache.ibatis.mapping.Environment;
import org.apache.ibatis.session.SqlSessionFactory;
import org.apache.ibatis.transaction.jdbc.JdbcTransactionFactory;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.annotation.Bean;

/** The application under test, with a table for each way to declare a key. */
@EnableAutoConfiguration
class Application {
    @Bean
    SqlSessionFactory ownFactory(DataSource database) {
        MybatisConfiguration configuration = new MybatisConfiguration(new Environment("own", new JdbcTransactionFactory(), database));
        configuration.addMapper(Parcels.class);
        configuration.addMapper(Crates.class);
        return new MybatisSqlSessionFactoryBuilder().build(configuration);
    }

    static class Parcel {
        @TableId(type = IdType.ASSIGN_ID)
        Long id;
    }

    interface Parcels extends BaseMapper<Parcel> {
    }

    /** Its biz does not exist. */
    static class Crate {
        @TableId(type = IdType.ASSIGN_ID)
        Long id;
    }

    interface Crates extends BaseMapper<Crate> {
    }

    /** Nor does this one's. */
    @Entity(name = "Orphan")
    static class Orphan {
        @Id
        @IdmintId
        Long id;
    }

    @Entity(name = "Payment")
    @Inheritance(strategy = InheritanceType.TABLE_PER_CLASS)
    abstract static class Payment {
        @Id
        @IdmintId
        Long id;
    }

    @Entity(name = "Card")
    static class Card extends Payment {
    }

    @Entity(name = "Wire")
    static class Wire extends Payment {
    }

    @MappedSuperclass
    static class Keyed<K> {
        @Id
        @IdmintId
        K id;
    }

    /** Its biz is strict. */
    @Entity(name = "Ticket")
    static class Ticket extends Keyed<Integer> {
    }

    /** Its biz has a pattern. */
    @Entity(name = "Receipt")
    static class Receipt {
        @Id
        @IdmintId("receipt")
        String id;
    }

    @Entity(name = "NumberedReceipt")
    static class NumberedReceipt {
        @Id
        @IdmintId("receipt")
        long id;
    }
}
