package io.github.idmint.spring;

import io.github.idmint.IdmintClient;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListSet;

/** Says which biz a table takes its keys from, for every adapter: the one in {@code idmint.tables}, or else that of its own name. */
public final class TableKeys {
    private final IdmintClient client;
    private final Map<String, String> bizs = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);

    // These are bounded by the application's tables.
    private final Map<String, BizKeys> byTable = new ConcurrentHashMap<>();
    private final Map<String, BizKeys> byBiz = new ConcurrentHashMap<>();
    private final NavigableSet<String> expected = new ConcurrentSkipListSet<>();

    TableKeys(IdmintClient client, Map<String, String> bizs) {
        this.client = client;
        this.bizs.putAll(bizs);
        expected.addAll(bizs.values());
    }

    /** The next key of a table, whose name may have quotes and a schema. */
    public long next(String table) {
        return byTable.computeIfAbsent(table, name -> ofBiz(bizOf(name))).number();
    }

    String bizOf(String table) {
        String bare = table.substring(table.lastIndexOf('.') + 1).replaceAll("[`\"\\[\\]]", "");
        return bizs.getOrDefault(bare, bare);
    }

    BizKeys ofBiz(String biz) {
        return byBiz.computeIfAbsent(biz, code -> new BizKeys(code, client.biz(code)));
    }

    /** The next key from a biz that an adapter has been told to use, or if that is empty, from the table's. */
    long next(String biz, String table) {
        return biz.isEmpty() ? next(table) : ofBiz(biz).number();
    }

    /** Notes that a table will need a biz, for {@link BizCheck}. */
    void expect(String biz) {
        expected.add(biz);
    }

    /** Removes one of the bizs that were noted, or returns null if none is left. */
    String takeExpected() {
        return expected.pollFirst();
    }

    IdmintClient client() {
        return client;
    }
}
