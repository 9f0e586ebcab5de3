package page_test

import (
	"html"
	"maps"
	neturl "net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/codex-exporter/codex-exporter/e2e/internal/harness"
)

var (
	anchor = regexp.MustCompile(`<a [^>]*?href="([^"#]+)"`)
	// promisesNothing matches the links that stand for no figure, or for one of zero: the choices of
	// page, span and filter, and the card of a period with no usage.
	promisesNothing = regexp.MustCompile(`(?s)<header>.*?</header>|<nav .*?</nav>|<ul class="chips".*?</ul>|` +
		`<h2><a [^>]*>[^<]*</a></h2>\s*<p class="figure">\$0\.00`)
)

// crawler follows links breadth first. Those between spans and filters are endless, so it follows only some of each kind.
type crawler struct {
	t       *testing.T
	perKind int
	queue   []link
	seen    map[link]bool
	kinds   map[string]int
}

type link struct {
	from, to string
	// promises says that the link stands for a figure other than zero.
	promises bool
}

// kindOf is an address without its values, and with only its last condition.
func kindOf(u *neturl.URL) string {
	path := u.Path
	if strings.HasPrefix(path, "/session/") {
		path = "/session/"
	}
	if strings.HasPrefix(path, "/source/") && strings.Contains(path, ":") {
		path = "/source/NAME"
	}
	values := u.Query()
	for _, common := range []string{"in", "until", "page"} {
		values.Del(common)
	}
	if values.Has("format") {
		values.Del("since")
		values.Del("where")
	}
	kind := path + "?" + strings.Join(slices.Sorted(maps.Keys(values)), "&")
	if where := values["where"]; len(where) > 0 && (path == "/" || path == "/windows") {
		label, _, _ := strings.Cut(where[len(where)-1], "=")
		kind += " " + label
	}
	return kind
}

func (c *crawler) add(from, body string, promises bool) {
	base, err := neturl.Parse(from)
	harness.Must(c.t, err)
	for _, match := range anchor.FindAllStringSubmatch(body, -1) {
		to, err := base.Parse(html.UnescapeString(match[1]))
		harness.Must(c.t, err)
		key := link{to: to.String(), promises: promises}
		kind := "choice of " + kindOf(to)
		if promises {
			page, _, _ := strings.Cut(base.Path[1:], "/")
			kind = page + " to " + kindOf(to)
		}
		if !c.seen[key] && c.kinds[kind] < c.perKind {
			c.seen[key] = true
			c.kinds[kind]++
			c.queue = append(c.queue, link{from, key.to, promises})
		}
	}
}

func (c *crawler) follow(l link) {
	body, err := harness.Get(l.to)
	if err != nil {
		c.t.Errorf("from %s: %.200v", l.from, err)
		return
	}
	if l.promises && strings.Contains(body, `id="empty"`) {
		c.t.Errorf("%s has a figure that leads to the empty page %s", l.from, l.to)
	}
	c.add(l.to, promisesNothing.ReplaceAllString(body, ""), true)
	c.add(l.to, strings.Join(promisesNothing.FindAllString(body, -1), ""), false)
}

// The test crawls the demo, or more thoroughly the exporter at $CRAWL_URL.
func TestNoLinkLeadsToAnErrorOrFromAFigureToNothing(t *testing.T) {
	c := crawler{t: t, perKind: 10, seen: map[link]bool{}, kinds: map[string]int{}}
	url := os.Getenv("CRAWL_URL")
	if url == "" {
		url = harness.NewEnv(t).StartExporter("--demo").URL
		c.perKind = 1
	}
	c.queue = []link{{to: url + "/"}, {to: url + "/?since="}}
	for i := 0; i < len(c.queue); i++ {
		c.follow(c.queue[i])
	}
	t.Logf("followed %d links of %d kinds", len(c.queue), len(c.kinds))
	for _, page := range []string{"/session/", "/window?", "/windows?", "/by/", "/finding/"} {
		if !slices.ContainsFunc(c.queue, func(l link) bool { return strings.Contains(l.to, page) }) {
			t.Errorf("no link leads to %s", page)
		}
	}
}
