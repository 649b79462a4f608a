package dashboard_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/keepup-kafka/keepup/internal/testbed"
)

var (
	stopBrowser = func() {}
	browser     = sync.OnceValues(startBrowser)
)

func TestMain(m *testing.M) {
	code := testbed.Run(m)
	stopBrowser()
	os.Exit(code)
}

// browserPath is empty when there is no browser, and none was asked for.
func browserPath() string {
	if named := os.Getenv("KEEPUP_TEST_BROWSER"); named != "" {
		return named
	}
	path, _ := exec.LookPath("chromium")
	return path
}

func startBrowser() (context.Context, error) {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(browserPath()), chromedp.DisableGPU,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Env("TZ=Asia/Kolkata"))
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, stop := chromedp.NewContext(allocator)
	stopBrowser = func() {
		stop()
		stopAllocator()
	}
	return ctx, chromedp.Do(ctx)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tab is a page in a profile of its own. A script error or a breach of the content security policy fails its test.
type tab struct {
	t   testing.TB
	ctx context.Context
}

func newTab(t testing.TB) *tab {
	t.Helper()
	if browserPath() == "" {
		t.Skip("needs chromium on the PATH, or another in KEEPUP_TEST_BROWSER")
	}
	parent, err := browser()
	check(t, err)
	ctx, closeTab := chromedp.NewContext(parent, chromedp.WithNewBrowserContext())
	check(t, chromedp.Do(ctx, chromedp.EmulateViewport(1280, 1400)))
	var watching sync.WaitGroup
	messages := chromedp.Console(ctx)
	watching.Go(func() {
		for message, err := range messages {
			// The browser logs each refusal of the API, which pages are meant to meet.
			refusal := strings.HasPrefix(message.Text, "Failed to load resource") && strings.Contains(message.URL, "/api/v1/")
			if err == nil && !refusal {
				t.Errorf("the console says: %s", message)
			}
		}
	})
	t.Cleanup(func() {
		closeTab()
		watching.Wait()
	})
	return &tab{t, ctx}
}

func open(t testing.TB, url string) *tab {
	t.Helper()
	page := newTab(t)
	page.visit(url)
	return page
}

func (p *tab) visit(url string) {
	p.t.Helper()
	p.do(chromedp.Navigate(url))
}

func (p *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, testbed.Patience)
	defer cancel()
	check(p.t, chromedp.Do(ctx, steps...))
}

func evaluate[T any](p *tab, expression string) (T, error) {
	ctx, cancel := context.WithTimeout(p.ctx, testbed.Patience)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

func value[T any](p *tab, expression string) T {
	p.t.Helper()
	result, err := evaluate[T](p, expression)
	check(p.t, err)
	return result
}

func (p *tab) focus(selector string) {
	p.t.Helper()
	p.do(chromedp.Focus(chromedp.CSS(selector)))
}

// await waits until an expression, as a string, passes a test.
func (p *tab) await(expression, want string, passes func(got, want string) bool) {
	p.t.Helper()
	testbed.Eventually(p.t, func() error {
		got, err := evaluate[string](p, "(async () => String(await ("+expression+")))()")
		if err == nil && !passes(got, want) {
			err = fmt.Errorf("%s is %.2000q, want %q", expression, got, want)
		}
		return err
	})
}

func (p *tab) is(expression, want string) {
	p.t.Helper()
	p.await(expression, want, func(got, want string) bool { return got == want })
}

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

func all(selector string) string { return "[...document.querySelectorAll(" + quote(selector) + ")]" }

// textOf gives the visible text of each match, with | between them.
func textOf(selector string) string {
	return all(selector) + `.filter(e => e.checkVisibility()).map(e => (e.innerText ?? e.textContent).replace(/\s+/g, " ").trim()).join("|")`
}

func (p *tab) reads(selector, want string) {
	p.t.Helper()
	p.is(textOf(selector), want)
}

func (p *tab) says(selector string, parts ...string) {
	p.t.Helper()
	for _, part := range parts {
		p.await(textOf(selector), part, strings.Contains)
	}
}

func (p *tab) counts(selector string, want int) {
	p.t.Helper()
	p.is(all(selector)+".length", fmt.Sprint(want))
}

type box struct{ X, Y, Width, Height float64 }

func firstWith(selector, text string) string {
	return all(selector) + ".find(e => e.checkVisibility() && e.textContent.includes(" + quote(text) + "))"
}

// boxOf scrolls to the first match that holds a text.
func (p *tab) boxOf(selector, text string) box {
	p.t.Helper()
	found := firstWith(selector, text)
	p.is("Boolean("+found+")", "true")
	return value[box](p, `(e => { e.scrollIntoView({block: "nearest"}); const r = e.getBoundingClientRect(); return {X: r.x, Y: r.y, Width: r.width, Height: r.height} })(`+found+")")
}

// click tries again if the page moved under the pointer, and keeps that stray click from the page.
func (p *tab) click(selector, text string) {
	p.t.Helper()
	testbed.Eventually(p.t, func() error {
		b := p.boxOf(selector, text)
		value[bool](p, `addEventListener("click", event => {
			window.missed = !`+firstWith(selector, text)+`?.contains(event.target);
			if (missed) { event.preventDefault(); event.stopPropagation(); }
		}, {capture: true, once: true}), true`)
		p.do(chromedp.MouseClickXY(b.X+b.Width/2, b.Y+b.Height/2))
		if missed, _ := evaluate[bool](p, "window.missed === true"); missed { // it fails if the click left the page
			return fmt.Errorf("something else lies over %s with %q", selector, text)
		}
		return nil
	})
}

func (p *tab) press(keys string, modifiers ...chromedp.Modifier) {
	p.t.Helper()
	p.do(chromedp.KeyEvent(keys, chromedp.KeyModifiers(modifiers...)))
}

func (p *tab) prefer(scheme string) {
	p.t.Helper()
	_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	check(p.t, err)
}
