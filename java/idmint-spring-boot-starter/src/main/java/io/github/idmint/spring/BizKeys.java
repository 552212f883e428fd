package io.github.idmint.spring;

import io.github.idmint.IdmintException;
import io.github.idmint.Sequence;

/** The keys from one biz: out of memory if it has ranges to give, and otherwise by a request for each. */
final class BizKeys {
    private final String biz;
    private final Sequence sequence;
    private volatile boolean hasNoRanges; // it is strict, for instance, or has a pattern

    BizKeys(String biz, Sequence sequence) {
        this.biz = biz;
        this.sequence = sequence;
    }

    long number() {
        try {
            return hasNoRanges ? parse(fetch()) : sequence.next();
        } catch (IdmintException.Invalid e) {
            return parse(fetch());
        }
    }

    String text() {
        try {
            return hasNoRanges ? fetch() : Long.toString(sequence.next());
        } catch (IdmintException.Invalid e) {
            return fetch();
        }
    }

    private String fetch() {
        String key = sequence.fetch();
        hasNoRanges = true;
        return key;
    }

    private long parse(String key) {
        try {
            return Long.parseLong(key);
        } catch (NumberFormatException e) {
            throw new IllegalStateException("the biz " + biz + " gives IDs such as " + key + ", which need a String field with @IdmintId", e);
        }
    }
}
