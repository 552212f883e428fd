package io.github.idmint;

import java.time.LocalDate;
import java.util.List;

/**
 * One biz or series. Keeping it saves a look-up for each ID. It is safe for concurrent use, and shares its ranges
 * with all others for the same biz or series.
 */
public final class Sequence {
    private final Holdings holdings;
    private final Source source;
    private volatile Portion current = Portion.EMPTY; // its buffer's, or one that is used up

    Sequence(Holdings holdings, Source source) {
        this.holdings = holdings;
        this.source = source;
    }

    /**
     * Issues the next number of a plain biz in segment mode. It waits only if the client holds none: on first use,
     * when demand outruns the servers, or late in an outage.
     *
     * <p>Numbers are unique among all callers of the deployment, but have gaps, and are in order across clients only as far
     * as the biz's max_age says. A halt, lift or delete reaches the numbers that a client holds within ten seconds, so the
     * first call after a longer pause asks a node, and waits up to a second for it.
     */
    public long next() {
        long id = current.take();
        return id != Portion.NONE ? id : holdings.await(source, this);
    }

    /** Fetches one ID from a server, for a biz of any kind. It is text, as those of a pattern are. */
    public String fetch() {
        return batch(1).get(0);
    }

    /** Fetches from 1 to 100,000 IDs from a server, for a biz of any kind. */
    public List<String> batch(int count) {
        return holdings.servers.call(holdings.routes.batch(source, count), reply -> reply.ids(count));
    }

    /** Fetches the ID for a key, such as an order's number, from a biz that takes keys. The same key gets the same ID again. */
    public String issue(String key) {
        if (key == null) {
            throw new IdmintException.Invalid("the key is null", 0);
        }
        return issue(key, null);
    }

    /** As {@link #issue(String)}, for a document of some date. Either argument may be null, which leaves it out. */
    public String issue(String key, LocalDate date) {
        if (key != null && key.isEmpty()) {
            throw new IdmintException.Invalid("the key is empty", 0);
        }
        return holdings.servers.call(holdings.routes.issue(source, key, date), reply -> reply.ids(1)).get(0);
    }

    /** Throws what {@link #fetch} would, such as {@link IdmintException.UnknownBiz}. It asks each server at most once, and draws nothing. */
    public void check() {
        holdings.servers.round(holdings.routes.checkBatch(source), reply -> reply);
    }

    void use(Portion portion) {
        current = portion;
    }
}
