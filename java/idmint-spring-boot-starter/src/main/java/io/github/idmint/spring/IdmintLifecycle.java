package io.github.idmint.spring;

import io.github.idmint.IdmintClient;
import java.util.List;
import org.springframework.context.SmartLifecycle;

/**
 * Keeps ranges out of a checkpoint, since every copy that is restored from it would issue them. Spring stops its beans before
 * one. A stopped client still issues IDs, each by a request, so that other beans can insert while they shut down.
 */
final class IdmintLifecycle implements SmartLifecycle {
    private final List<IdmintClient> clients;
    private volatile boolean running;

    IdmintLifecycle(List<IdmintClient> clients) {
        this.clients = clients;
    }

    @Override
    public void start() {
        // With spring.context.checkpoint=onRefresh, the checkpoint comes before the first start, and nothing is stopped for it.
        clients.forEach(IdmintClient::suspend);
        clients.forEach(IdmintClient::resume);
        running = true;
    }

    @Override
    public void stop() {
        clients.forEach(IdmintClient::suspend);
        running = false;
    }

    @Override
    public boolean isRunning() {
        return running;
    }

    /** It starts before, and stops after, every bean that may need IDs. */
    @Override
    public int getPhase() {
        return Integer.MIN_VALUE;
    }
}
