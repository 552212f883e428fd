package conf

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

var (
	// What Kubernetes injects for a Service: for idmint-mysql, IDMINT_MYSQL_PORT and the like.
	serviceLink = regexp.MustCompile(`_(SERVICE_HOST|SERVICE_PORT(_\w+)?|PORT(_\d+_(TCP|UDP|SCTP)(_PROTO|_PORT|_ADDR)?)?)$`)
	// What the examples and the Spring Boot starter read, perhaps on a node's machine.
	clientVariable = regexp.MustCompile(`^IDMINT_(URL|SERVERS|TOKEN|TOKENS_\w+|TABLES_\w+|COVER|TIMEOUT|SNOWFLAKE_?AGE|SSL_?BUNDLE|MYBATIS_?PLUS_ENABLED)$`)

	separators = regexp.MustCompile(`[^A-Z0-9]+`)
)

// meantVariable is the known variable that an unknown one is a mistake for, or "" if it is close to none.
func meantVariable(variable string, known []string) string {
	typed, ours := withoutPrefix(variable)
	if !ours || serviceLink.MatchString(variable) || clientVariable.MatchString(variable) {
		return ""
	}
	spellings := map[string]string{"CONFIG_FILE": FileEnv, "DSN": envPrefix + "MYSQL_DSN"}
	for _, name := range known {
		spellings[strings.TrimPrefix(name, envPrefix)] = name
	}
	meant := ""
	fewest := math.MaxInt
	for _, spelling := range slices.Sorted(maps.Keys(spellings)) {
		n := min(typos(typed, spelling), typos(withUsualWords(typed), withUsualWords(spelling)))
		if n > 2 || (n == 2 && len(spelling) < 8) { // HOME is not a mistake for NODE
			continue
		}
		if n < fewest || (n == fewest && spelling == typed+"S") { // STRIPE is STRIPES, rather than STRIDE
			meant = spellings[spelling]
			fewest = n
		}
	}
	return meant
}

// withoutPrefix is the words after IDMINT_, in capitals. The prefix may have one typo: with two, ADMIN_ would count.
func withoutPrefix(variable string) (rest string, ours bool) {
	name := separators.ReplaceAllString(strings.ToUpper(variable), "_")
	name = strings.Trim(name, "_")
	name = strings.Replace(name, "ID_MINT", "IDMINT", 1)
	first, rest, _ := strings.Cut(name, "_")
	if typos(first, "IDMINT") <= 1 {
		return rest, true
	}
	return strings.CutPrefix(name, "IDMINT")
}

// withUsualWords gives words that mean the same one spelling, so that POSTGRESQL_URL becomes POSTGRES_DSN.
func withUsualWords(name string) string {
	words := strings.Split(name, "_")
	for i, word := range words {
		switch word {
		case "POSTGRESQL", "PGSQL", "PSQL", "PG":
			words[i] = "POSTGRES"
		case "MARIADB", "DATABASE", "DB", "SQL":
			words[i] = "MYSQL"
		case "URL", "URLS", "URI", "ADDR", "ADDRS", "ADDRESS", "ADDRESSES", "ENDPOINT", "ENDPOINTS", "HOSTS", "SERVERS":
			words[i] = "DSN"
		case "CONF", "CFG", "CONFIGURATION":
			words[i] = "CONFIG"
		case "PATH":
			words[i] = "FILE"
		}
	}
	return strings.Join(words, "_")
}

// typos counts the letters in which two names differ. The same letters in another order count as one.
func typos(a, b string) int {
	a = strings.ReplaceAll(a, "_", "")
	b = strings.ReplaceAll(b, "_", "")
	if a != b && slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b)))) {
		return 1
	}
	return levenshtein.ComputeDistance(a, b)
}
