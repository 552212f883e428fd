package io.github.idmint.spring;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.bind.PropertySourcesPlaceholdersResolver;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.EnumerablePropertySource;
import org.springframework.core.env.MapPropertySource;
import org.springframework.core.env.PropertySource;

/** Binds a map with its keys as they were written. Boot would read the key shop:order as shoporder, unless it stood in brackets. */
final class ExactKeys {
    private ExactKeys() {
    }

    static Map<String, String> bind(ConfigurableEnvironment environment, String map) {
        List<PropertySource<?>> sources = new ArrayList<>();
        for (PropertySource<?> source : environment.getPropertySources()) {
            sources.add(source instanceof EnumerablePropertySource<?> listed ? withBrackets(listed, map) : source);
        }
        Binder binder = new Binder(ConfigurationPropertySources.from(sources), new PropertySourcesPlaceholdersResolver(environment));
        return binder.bind(map, Bindable.mapOf(String.class, String.class)).orElse(Map.of());
    }

    private static PropertySource<?> withBrackets(EnumerablePropertySource<?> source, String map) {
        Map<String, Object> entries = new LinkedHashMap<>();
        boolean changed = false;
        for (String name : source.getPropertyNames()) {
            if (name.startsWith(map)) {
                String exact = withBrackets(name, map);
                changed |= !exact.equals(name);
                entries.put(exact, source.getProperty(name));
            }
        }
        return changed ? new MapPropertySource(source.getName(), entries) : source;
    }

    private static String withBrackets(String name, String map) {
        String rest = name.substring(map.length());
        boolean bindsAsWritten = rest.contains("[") || rest.matches("[A-Za-z0-9._-]*");
        return rest.startsWith(".") && !bindsAsWritten ? map + "[" + rest.substring(1) + "]" : name;
    }
}
