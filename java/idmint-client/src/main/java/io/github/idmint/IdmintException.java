package io.github.idmint;

import java.time.Duration;

/** A call that got no ID. The subclasses say why. */
public class IdmintException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    private final String code;

    IdmintException(String code, String message, Throwable cause) {
        super(message, cause);
        this.code = code;
    }

    /** The stable name of the cause, such as {@code unknown_biz}, as the HTTP API has it. */
    public String code() {
        return code;
    }

    /** The same failure, with the stack of the thread that calls this. */
    IdmintException copy() {
        if (this instanceof WrongStore) {
            return new WrongStore(getMessage());
        }
        if (this instanceof RateLimited) {
            return new RateLimited(getMessage(), ((RateLimited) this).nanos);
        }
        return this instanceof Unavailable ? new Unavailable(code, getMessage(), getCause()) : refusal(code, getMessage(), 0);
    }

    /** The exception for a request that a node has refused, and that repeating would not help. */
    static IdmintException refusal(String code, String detail, long maxCount) {
        switch (code) {
            case "invalid":
                return new Invalid(detail, maxCount);
            case "unauthorized":
                return new Unauthorized(detail);
            case "unknown_biz":
                return new UnknownBiz(detail);
            case "exhausted":
                return new Exhausted(detail);
            case "halted":
                return new Halted(detail);
            case "closed":
                return new Closed(detail);
            default:
                return new IdmintException(code, detail, null);
        }
    }

    /** A wrong argument, or {@code next} on a biz that has no ranges to give. */
    public static final class Invalid extends IdmintException {
        private static final long serialVersionUID = 1L;

        /** The biz's limit, if that is why the request was refused; otherwise 0. */
        final long maxCount;

        Invalid(String message, long maxCount) {
            super("invalid", message, null);
            this.maxCount = maxCount;
        }
    }

    /** The biz needs a caller token, or another one. */
    public static final class Unauthorized extends IdmintException {
        private static final long serialVersionUID = 1L;

        Unauthorized(String message) {
            super("unauthorized", message, null);
        }
    }

    /** There is no such biz. */
    public static final class UnknownBiz extends IdmintException {
        private static final long serialVersionUID = 1L;

        UnknownBiz(String message) {
            super("unknown_biz", message, null);
        }
    }

    /** The biz has reached its ceiling or its max_series, or the snowflake layout its end. */
    public static final class Exhausted extends IdmintException {
        private static final long serialVersionUID = 1L;

        Exhausted(String message) {
            super("exhausted", message, null);
        }
    }

    /** The biz has been stopped. */
    public static final class Halted extends IdmintException {
        private static final long serialVersionUID = 1L;

        Halted(String message) {
            super("halted", message, null);
        }
    }

    /** The client has been closed. */
    public static final class Closed extends IdmintException {
        private static final long serialVersionUID = 1L;

        Closed(String message) {
            super("closed", message, null);
        }
    }

    /** No server gave a usable answer. A later call may succeed. The code is a node's last, or else {@code unavailable}. */
    public static class Unavailable extends IdmintException {
        private static final long serialVersionUID = 1L;

        Unavailable(String code, String message, Throwable cause) {
            super(code, message, cause);
        }

        Unavailable(String message, Throwable cause) {
            this("unavailable", message, cause);
        }
    }

    /** The biz is over its max_rate, for longer than a call waits. */
    public static final class RateLimited extends Unavailable {
        private static final long serialVersionUID = 1L;

        final long nanos;

        RateLimited(String message, long nanos) {
            super("rate_limited", message, null);
            this.nanos = nanos;
        }

        /** How long after this failure the client may ask a server again. */
        public Duration retryAfter() {
            return Duration.ofNanos(nanos);
        }
    }

    /** A server did answer, but from another store than the one that the client's first IDs came from. */
    public static final class WrongStore extends Unavailable {
        private static final long serialVersionUID = 1L;

        WrongStore(String message) {
            super("wrong_store", message, null);
        }
    }
}
