package conf

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"strings"

	"github.com/idmint/idmint/text"
)

// The variables that are not keys.
const (
	FileEnv   = envPrefix + "CONFIG" // names the YAML file when --config does not
	ServerEnv = envPrefix + "SERVER" // names the node that a command talks to
)

const maxFileBytes = 1 << 20

// Sources is where a configuration comes from.
type Sources struct {
	File  string
	Env   []string          // as os.Environ gives it
	Flags map[string]string // by key name
}

// value is a key's text, and where it was written.
type value struct{ text, origin string }

// layer is what one source says, by key name.
type layer map[string]value

// Load reads and checks a configuration. The warnings are about what may not be meant, such as an unknown variable.
func Load(from Sources) (c *Config, warnings []string, err error) {
	c = new(Config)
	keys := c.keys()
	flags, file := layer{}, layer{}
	for _, key := range keys {
		if text, ok := from.Flags[key.Name]; ok {
			flags[key.Name] = value{strings.TrimSpace(text), "--" + key.Flag()}
		}
	}
	env, envFile, warnings, err := readEnv(keys, from.Env)
	if err != nil {
		return nil, warnings, err
	}
	from.File = cmp.Or(from.File, envFile)
	if from.File != "" {
		content, err := readText(from.File)
		if err != nil {
			return nil, warnings, fmt.Errorf("configuration file: %w", err)
		}
		file, err = readYAML(keys, from.File, content)
		if err != nil {
			return nil, warnings, err
		}
		if len(file) == 0 {
			warnings = append(warnings, from.File+" sets nothing")
		}
	}
	if err := c.fill(keys, flags, env, file); err != nil {
		return c, warnings, err
	}
	return c, append(warnings, c.Snowflake.warnings()...), nil
}

// fill sets every key, and reports all that are wrong at once.
func (c *Config) fill(keys []Key, layers ...layer) error {
	var problems []error
	for _, key := range keys {
		if key.set != nil {
			problems = append(problems, key.load(layers...))
		}
	}
	if err := errors.Join(problems...); err != nil {
		return err
	}
	return c.resolve()
}

// readEnv fails on a variable that is close to a known one: a node that ignored IDMINT_MYSQL_DNS would count from 1
// in the embedded store. Of other unknown variables it only warns. An empty variable counts as not set.
func readEnv(keys []Key, environ []string) (env layer, file string, warnings []string, err error) {
	env = layer{}
	names := map[string]string{}
	known := []string{FileEnv}
	for _, key := range keys {
		names[key.Env()] = key.Name
		known = append(known, key.Env())
	}
	var mistakes []error
	for _, pair := range environ {
		variable, content, _ := strings.Cut(pair, "=")
		content = strings.TrimSpace(content)
		switch {
		case content == "" || variable == ServerEnv:
		case names[variable] != "":
			env[names[variable]] = value{content, variable}
		case variable == FileEnv:
			file = content
		default:
			variable = withoutValue(variable)
			meant := meantVariable(variable, known)
			if meant != "" {
				mistakes = append(mistakes, fmt.Errorf("the variable %s is not a setting; rename it to %s, or unset it", variable, meant))
			} else if strings.HasPrefix(variable, envPrefix) {
				warnings = append(warnings, fmt.Sprintf("the variable %s is not a setting, and is ignored%s", variable, text.Suggest(variable, maps.Keys(names))))
			}
		}
	}
	return env, file, warnings, errors.Join(mistakes...)
}

// withoutValue shortens a name that runs on into a value, as that of "IDMINT_MYSQL_DSN: user:password@…?tls=true" does.
func withoutValue(variable string) string {
	end := strings.IndexAny(variable, ": \t")
	if end <= 0 {
		return variable
	}
	return variable[:end+1] + "…"
}

// find is the key's value in the first layer that mentions it or its twin.
func (k Key) find(layers []layer) (value, error) {
	for _, l := range layers {
		direct, isDirect := l[k.Name]
		twin := l[k.Name+twinSuffix]
		switch hasTwin := k.secret && twin.text != ""; {
		case hasTwin && direct.text != "":
			return value{}, fmt.Errorf("%s is set by both %s and %s; keep one", k.Name, direct.origin, twin.origin)
		case hasTwin:
			content, err := readText(twin.text)
			content = strings.TrimSpace(content)
			if err := cmp.Or(err, must(content != "", "%s is empty", twin.text)); err != nil {
				return value{}, fmt.Errorf("%s%s (%s): %w", k.Name, twinSuffix, twin.origin, err)
			}
			return value{content, twin.text}, nil
		case isDirect:
			return direct, nil
		}
	}
	return value{}, nil
}

// load sets the key from the layers, or to its default.
func (k Key) load(layers ...layer) error {
	v, err := k.find(layers)
	if err != nil {
		return err
	}
	if v.text == "" {
		v = value{k.Default, "the default"}
	}
	if v.text == "" {
		return nil
	}
	want := k.set(v.text)
	switch {
	case want == nil:
		return nil
	case k.secret || strings.Contains(v.text, "@"):
		return fmt.Errorf("%s (%s) must be %w", k.Name, v.origin, want)
	}
	return fmt.Errorf("%s (%s) must be %w, not %.80q", k.Name, v.origin, want, v.text)
}

func readText(path string) (string, error) {
	file, err := os.Open(path) //nolint:gosec // the operator names the file
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	raw, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return "", err
	}
	if len(raw) > maxFileBytes {
		return "", fmt.Errorf("%s is larger than 1 MiB", path)
	}
	content, err := text.Decode(raw)
	if err != nil {
		return "", fmt.Errorf("%s %w", path, err)
	}
	return content, nil
}
