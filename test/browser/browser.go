//go:build linux

// Package browser drives the dashboard in Chromium. It is not part of the binary.
package browser

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	cdp "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/idmint/idmint/test/check"
	"github.com/idmint/idmint/test/testbed"
	"github.com/idmint/idmint/test/testnode"
)

// Chromium is a headless browser that reaches only loopback.
type Chromium struct{ ctx context.Context }

// Start starts one.
func Start(t *testing.T) Chromium {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testbed.Find(t, "chromium", "chromium-browser", "google-chrome")),
		chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("accept-lang", "en-US"),
	)
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	ctx, cancel := chromedp.NewContext(allocator)
	t.Cleanup(cancel)
	testbed.Must(t, chromedp.Do(ctx))
	return Chromium{ctx}
}

// Tab is the dashboard of one node. It is driven with real clicks and keys.
type Tab struct {
	t   *testing.T
	ctx context.Context
	dir string
}

// Open loads the dashboard with empty storage. Anything in its console fails the test, such as an
// exception or a violation of the policy, except the browser's note of a refused call to the API.
func (c Chromium) Open(t *testing.T, address string) *Tab {
	t.Helper()
	var console testnode.Output
	note := func(event any) {
		switch event := event.(type) {
		case *log.EventEntryAdded:
			if event.Entry.Source == "network" && !strings.Contains(event.Entry.URL, "/ui") && strings.Contains(event.Entry.URL, address) {
				return
			}
		case *runtime.EventExceptionThrown, *runtime.EventConsoleAPICalled:
		default:
			return
		}
		_ = json.NewEncoder(&console).Encode(event)
	}
	ctx, cancel := chromedp.NewContext(c.ctx, chromedp.WithNewBrowserContext(), chromedp.WithListener(note))
	t.Cleanup(func() {
		cancel()
		check.Is(t, "the console", console.String(), "")
	})
	testbed.Must(t, chromedp.Do(ctx))
	p := &Tab{t, ctx, t.TempDir()}
	p.Do(chromedp.EmulateViewport(1200, 900), chromedp.Navigate("http://"+address+"/ui"))
	p.Sees("#sign-in", "Token")
	return p
}

// SignIn signs in with the admin token.
func (p *Tab) SignIn() *Tab {
	p.t.Helper()
	return p.SignInWith(testbed.Token)
}

// SignInWith signs in with any token.
func (p *Tab) SignInWith(token string) *Tab {
	p.t.Helper()
	p.Fill("#token", token)
	p.Press(kb.Enter)
	p.Until(`document.querySelector("#board").checkVisibility()`)
	return p
}

// Do runs steps that must succeed.
func (p *Tab) Do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, testbed.Patience)
	defer cancel()
	testbed.Must(p.t, chromedp.Do(ctx, steps...))
}

func (p *Tab) try(script string) (string, error) {
	ctx, cancel := context.WithTimeout(p.ctx, testbed.Patience)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[string]("(async () => String(await ("+script+")))()", chromedp.EvalAwaitPromise))
}

// Eval is the value of an expression, as text.
func (p *Tab) Eval(script string) string {
	p.t.Helper()
	value, err := p.try(script)
	testbed.Must(p.t, err)
	return value
}

// Awaits waits until the value of an expression contains a text.
func (p *Tab) Awaits(script, want string) {
	p.t.Helper()
	testbed.Eventually(p.t, fmt.Sprintf("%q in %s", want, script), func() error {
		value, err := p.try(script)
		if err == nil && !strings.Contains(value, want) {
			return fmt.Errorf("it is %.2000q", value)
		}
		return err
	})
}

// Until waits until an expression is true.
func (p *Tab) Until(condition string) {
	p.t.Helper()
	p.Awaits("Boolean("+condition+")", "true")
}

// Sees waits until a visible element shows a text.
func (p *Tab) Sees(selector, want string) {
	p.t.Helper()
	p.Awaits(fmt.Sprintf(`[...document.querySelectorAll(%q)].filter((e) => e.checkVisibility()).map((e) => e.innerText).join("\n")`, selector), want)
}

// Lacks waits until no such element is visible.
func (p *Tab) Lacks(selector string) {
	p.t.Helper()
	p.Until(fmt.Sprintf(`!document.querySelector(%q)?.checkVisibility()`, selector))
}

// Click waits until an element is enabled and uncovered, and clicks its middle. An answer may move the
// element meanwhile; a click that misses is swallowed, and tried again.
func (p *Tab) Click(selector string) {
	p.t.Helper()
	testbed.Eventually(p.t, "a click on "+selector, func() error {
		point, err := p.try(fmt.Sprintf(`((e) => {
			e.scrollIntoView({block: "center"});
			const box = e.getBoundingClientRect(), x = box.x + box.width / 2, y = box.y + box.height / 2;
			if (e.disabled || e.closest("[aria-busy]") || !e.contains(document.elementFromPoint(x, y))) throw "it cannot be clicked";
			addEventListener("click", (event) => {
				window.missed = !e.contains(event.target);
				if (missed) event.preventDefault(), event.stopPropagation();
			}, {capture: true, once: true});
			return x + " " + y;
		})(document.querySelector(%q))`, selector))
		if err != nil {
			return err
		}
		var x, y float64
		_, err = fmt.Sscan(point, &x, &y)
		testbed.Must(p.t, err)
		p.Do(chromedp.MouseClickXY(x, y))
		if missed, _ := p.try("window.missed"); missed == "true" { // it fails if the click left the page
			return errors.New("the element moved")
		}
		return nil
	})
}

// ClickAgain is the second half of a double click, which lands on an element whether or not that is enabled.
func (p *Tab) ClickAgain(selector string) {
	p.t.Helper()
	point := p.Eval(fmt.Sprintf(`((box) => (box.x + box.width / 2) + " " + (box.y + box.height / 2))(document.querySelector(%q).getBoundingClientRect())`, selector))
	var x, y float64
	_, err := fmt.Sscan(point, &x, &y)
	testbed.Must(p.t, err)
	p.Do(chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))
}

// Fill replaces the text of a field.
func (p *Tab) Fill(selector, text string) {
	p.t.Helper()
	p.Click(selector)
	p.Eval("document.activeElement.select()")
	_, err := chromedp.Call(p.ctx, input.InsertText, input.InsertTextParams{Text: text})
	testbed.Must(p.t, err)
}

// Press types keys.
func (p *Tab) Press(keys string) {
	p.t.Helper()
	p.Do(chromedp.KeyEvent(keys))
}

// Focused is an expression for whether an element has the focus.
func (p *Tab) Focused(selector string) string {
	return fmt.Sprintf("document.activeElement.matches(%q)", selector)
}

// TabTo presses Tab until an element has the focus.
func (p *Tab) TabTo(selector string) {
	p.t.Helper()
	for range 30 {
		if p.Eval(p.Focused(selector)) == "true" {
			return
		}
		p.Press(kb.Tab)
	}
	p.t.Fatalf("Tab does not reach %s", selector)
}

// Choose gives a file to the open dialog. It has the same path each time, as a corrected file has.
func (p *Tab) Choose(content string) {
	p.t.Helper()
	file := filepath.Join(p.dir, "bizs.csv")
	testbed.Must(p.t, os.WriteFile(file, []byte(content), 0o600))
	p.Do(chromedp.SetUploadFiles(chromedp.CSS("dialog [type=file]"), []string{file}))
}

// Download clicks an element, and reads the file that this saves.
func (p *Tab) Download(selector, name string) string {
	p.t.Helper()
	dir := p.t.TempDir()
	_, err := chromedp.CallBrowser(p.ctx, cdp.SetDownloadBehavior, cdp.SetDownloadBehaviorParams{
		Behavior: cdp.SetDownloadBehaviorBehaviorAllow, BrowserContextID: chromedp.FromContext(p.ctx).BrowserContextID, DownloadPath: dir,
	})
	testbed.Must(p.t, err)
	p.Click(selector)
	var content []byte
	testbed.Eventually(p.t, "the download", func() error {
		if content, err = os.ReadFile(filepath.Join(dir, name)); err == nil && len(content) == 0 {
			return fmt.Errorf("%s is empty", name)
		}
		return err
	})
	return string(content)
}

// Shoot saves a picture of the page, if TEST_SCREENSHOTS names a directory.
func (p *Tab) Shoot(name string) {
	p.t.Helper()
	if dir := os.Getenv("TEST_SCREENSHOTS"); dir != "" {
		picture, err := chromedp.Run(p.ctx, chromedp.FullScreenshot(100))
		testbed.Must(p.t, err)
		testbed.Must(p.t, os.WriteFile(filepath.Join(dir, name+".png"), picture, 0o600))
	}
}
