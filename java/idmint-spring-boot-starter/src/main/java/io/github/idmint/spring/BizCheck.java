package io.github.idmint.spring;

import io.github.idmint.IdmintException;
import java.util.ArrayList;
import java.util.List;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.context.ApplicationListener;
import org.springframework.context.event.ContextRefreshedEvent;

/** Says at start which of the tables' bizs would refuse an insert. An outage of idmint never keeps the application from starting. */
record BizCheck(TableKeys keys, boolean required) implements ApplicationListener<ContextRefreshedEvent> {
    private static final Log LOG = LogFactory.getLog(BizCheck.class);

    @Override
    public void onApplicationEvent(ContextRefreshedEvent event) {
        List<String> refusals = new ArrayList<>();
        for (String biz = keys.takeExpected(); biz != null; biz = keys.takeExpected()) {
            try {
                keys.client().biz(biz).check();
            } catch (IdmintException.RateLimited e) {
                LOG.debug("The biz " + biz + " exists, and is over its rate limit");
            } catch (IdmintException.Unavailable e) {
                LOG.warn("Could not check that the tables' bizs exist: " + e.getMessage());
                break;
            } catch (IdmintException e) {
                refusals.add(biz + " (" + e.getMessage() + ")");
            }
        }
        if (refusals.isEmpty()) {
            return;
        }
        String message = "Inserts will fail in the tables that take their keys from these bizs of idmint: " + String.join(", ", refusals);
        if (required) {
            throw new IllegalStateException(message);
        }
        LOG.warn(message);
    }
}
