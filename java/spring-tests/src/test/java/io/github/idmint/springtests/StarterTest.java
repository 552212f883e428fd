package io.github.idmint.springtests;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.github.idmint.IdmintClient;
import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityManagerFactory;
import java.util.List;
import org.apache.ibatis.session.SqlSession;
import org.apache.ibatis.session.SqlSessionFactory;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.boot.SpringApplication;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;

/** The starter against the node at {@code -Dnode.url}. TestJavaClients, in test/e2e, starts it and adds the bizs. */
class StarterTest {
    private static ConfigurableApplicationContext application;
    private static IdmintClient ids;

    private static ConfigurableApplicationContext run(boolean requireBizs) {
        return SpringApplication.run(Application.class, "--idmint.servers=" + System.getProperty("node.url"), "--idmint.require-bizs=" + requireBizs,
                "--idmint.mybatis-plus.enabled=true", "--idmint.tokens.shop:order=caller-secret", "--logging.level.root=warn",
                "--spring.main.banner-mode=off");
    }

    @BeforeAll
    static void start() {
        application = run(false);
        ids = application.getBean(IdmintClient.class);
    }

    @AfterAll
    static void stop() {
        application.close();
    }

    private static EntityManager entities() {
        return application.getBean(EntityManagerFactory.class).createEntityManager();
    }

    private static <T> T save(T entity) {
        try (EntityManager entities = entities()) {
            entities.getTransaction().begin();
            entities.persist(entity);
            entities.getTransaction().commit();
        }
        return entity;
    }

    @Test
    void aHierarchyTakesItsKeysFromTheBizOfItsRoot() {
        long before = ids.next("payment");
        assertEquals(before + 1, save(new Application.Card()).id);
        assertEquals(before + 2, save(new Application.Wire()).id);
        try (EntityManager entities = entities()) {
            List<Application.Payment> all = entities.createQuery("from Payment order by id", Application.Payment.class).getResultList();
            assertEquals(List.of(Application.Card.class, Application.Wire.class), all.stream().map(Object::getClass).toList());
        }
    }

    @Test
    void aStrictBizGivesItsKeysInOrder() {
        int first = save(new Application.Ticket()).id;
        assertEquals(Integer.toString(first + 1), ids.biz("ticket").fetch());
        assertEquals(first + 2, save(new Application.Ticket()).id);
    }

    @Test
    void aPatternFillsAStringKeyAndNoOther() {
        String key = save(new Application.Receipt()).id;
        assertTrue(key.matches("R-\\d{6}"), key);
        String message = assertThrows(RuntimeException.class, () -> save(new Application.NumberedReceipt())).getMessage();
        assertTrue(message.contains("need a String field"), message);
    }

    @Test
    void anApplicationsOwnSqlSessionFactoryGetsKeys() {
        application.getBean(JdbcTemplate.class).execute("CREATE TABLE parcel (id BIGINT PRIMARY KEY)");
        long before = ids.next("parcel");
        Application.Parcel parcel = new Application.Parcel();
        try (SqlSession session = application.getBean(SqlSessionFactory.class).openSession(true)) {
            session.getMapper(Application.Parcels.class).insert(parcel);
        }
        assertEquals(before + 1, parcel.id);
    }

    @Test
    void aTokenReachesABizWithAColon() {
        assertTrue(ids.next("shop:order") > 0);
    }

    @Test
    void missingBizsAreNamedAtStart() {
        String message = assertThrows(IllegalStateException.class, () -> run(true)).getMessage();
        assertTrue(message.contains("there is no biz \"orphan\"") && message.contains("there is no biz \"crate\""), message);
        assertFalse(message.contains("ticket") || message.contains("card"), message);
    }

    @Test
    void aStoppedApplicationHoldsNoRanges() {
        long before = ids.next("payment");
        application.stop();
        assertEquals(0, ids.stats().held());
        assertTrue(ids.next("payment") > before + 1);
        assertEquals(0, ids.stats().held());
        application.start();
        ids.next("payment");
        assertEquals(99, ids.stats().held());
    }
}
