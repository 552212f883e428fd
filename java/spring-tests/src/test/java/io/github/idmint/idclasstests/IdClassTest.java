package io.github.idmint.idclasstests;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.github.idmint.IdmintClient;
import io.github.idmint.spring.IdmintId;
import jakarta.persistence.Entity;
import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityManagerFactory;
import jakarta.persistence.Id;
import jakarta.persistence.IdClass;
import java.io.Serializable;
import java.util.Objects;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledIf;
import org.junit.jupiter.api.condition.EnabledIf;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.SpringBootVersion;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;

/** A key of two fields. It has a package of its own, since an older Boot refuses to start an application that has this entity. */
class IdClassTest {
    @EnableAutoConfiguration
    static class Application {
    }

    @Entity(name = "Line")
    @IdClass(LineKey.class)
    static class Line {
        @Id
        String tenant = "north";

        @Id
        @IdmintId
        Long id;
    }

    static class LineKey implements Serializable {
        private static final long serialVersionUID = 1L;

        String tenant;
        Long id;

        @Override
        public boolean equals(Object other) {
            return other instanceof LineKey key && Objects.equals(tenant, key.tenant) && Objects.equals(id, key.id);
        }

        @Override
        public int hashCode() {
            return Objects.hash(tenant, id);
        }
    }

    static boolean bootIsOlder() {
        return SpringBootVersion.getVersion().matches("3\\.[1-3]\\..*");
    }

    private static ConfigurableApplicationContext run() {
        return SpringApplication.run(Application.class, "--idmint.servers=" + System.getProperty("node.url"), "--logging.level.root=warn",
                "--spring.main.banner-mode=off");
    }

    @Test
    @DisabledIf("bootIsOlder")
    void aFieldOfAnIdClassGetsAKey() {
        try (ConfigurableApplicationContext application = run();
                EntityManager entities = application.getBean(EntityManagerFactory.class).createEntityManager()) {
            long before = application.getBean(IdmintClient.class).next("line");
            Line line = new Line();
            entities.getTransaction().begin();
            entities.persist(line);
            entities.getTransaction().commit();
            assertEquals(before + 1, line.id);
            assertEquals(line.id, application.getBean(JdbcTemplate.class).queryForObject("SELECT id FROM line WHERE tenant = 'north'", Long.class));
        }
    }

    @Test
    @EnabledIf("bootIsOlder")
    void anOlderBootIsToldTheVersionThatIsNeeded() {
        String message = assertThrows(IllegalStateException.class, IdClassTest::run).getMessage();
        assertTrue(message.contains("needs Hibernate 6.6 (Spring Boot 3.4)"), message);
    }
}
