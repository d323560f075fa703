package room_test

import (
	"context"
	"os"
	"path/filepath"
	"strconv"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/weir-dev/weir/pkg/rules"
	"github.com/weir-dev/weir/test/rig"
	"github.com/weir-dev/weir/test/rig/crowd"
)

type tab struct{ context.Context }

// openPhone starts Chromium with a phone's screen.
func openPhone() tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(rig.Tool("chromium")), chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-sync", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	allocator, closeAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(allocator)
	DeferCleanup(func() {
		closeTab()
		closeAllocator()
	})
	t := tab{ctx}
	t.do(chromedp.EmulateViewport(375, 667, chromedp.EmulateScale(2), chromedp.EmulateMobile))
	return t
}

func (t tab) do(steps ...chromedp.Action[chromedp.Void]) {
	GinkgoHelper()
	Expect(chromedp.Do(t, steps...)).To(Succeed())
}

func (t tab) read(expression string) (string, error) {
	return chromedp.Run(t, chromedp.Evaluate[string]("String("+expression+")"))
}

func (t tab) text() (string, error) { return t.read("document.body.innerText") }

func (t tab) position() (int, error) {
	text, err := t.read(`document.getElementById("position").textContent`)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(text)
}

// photograph saves the screen in both colour schemes, if WEIR_SCREENSHOTS names a folder.
func (t tab) photograph(name string) {
	GinkgoHelper()
	folder := os.Getenv("WEIR_SCREENSHOTS")
	if folder == "" {
		return
	}
	for _, scheme := range []string{"dark", "light"} {
		rig.Must(chromedp.Call(t, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{
			{Name: "prefers-color-scheme", Value: scheme}, {Name: "prefers-reduced-motion", Value: "reduce"},
		}}))
		Expect(os.WriteFile(filepath.Join(folder, name+"-"+scheme+".png"), rig.Must(chromedp.Run(t, chromedp.CaptureScreenshot())), 0o600)).To(Succeed())
	}
}

var _ = Describe("a visitor in Chromium", func() {
	var set *rules.Set
	var phone tab
	admit := func(visitors int64, period rules.Period) {
		set.Rooms[0].PerKey.Admit = rules.Admission{Visitors: visitors, Period: period}
		server.Write(set)
	}
	rush := func(e *edge, visitors int) (all []*crowd.Visitor) {
		for i := range visitors {
			all = append(all, e.stranger())
			rig.Must(all[i].Get("/sellers/ceramics"))
		}
		return all
	}

	BeforeEach(func() {
		rule := hourly(1000)
		rule.When = []rules.Condition{{Attribute: rules.Path, Operator: rules.Prefix, Values: []string{"/sellers"}}}
		rule.PerKey = &rules.RoomPerKey{Key: []rules.Attribute{"path.2"}, Admit: hourly(1).Admit}
		rule.Page = rules.RoomPage{Title: "The spring sale is busy", Message: "We let shoppers in by turn, so that checkout stays quick for everyone."}
		set, phone = setOf(rules.Nginx, rule), openPhone()
	})

	It("is queued, sees the position fall, reloads, and lands on the page they wanted", func(ctx SpecContext) {
		e := startEdge(set, server, `add_header Content-Security-Policy "script-src 'none'" always;`+manualSite())
		ahead := rush(e, 200)
		admit(10, rules.Second)
		for _, visitor := range ahead[:100] {
			go func() { _, _ = visitor.Queue(ctx, "/sellers/ceramics") }()
		}
		const wanted = "/sellers/ceramics/vase?colour=blue"
		phone.do(chromedp.Navigate(e.url + wanted + "#reviews"))
		// The crowd has the same address, so the page must first show that it keeps cookies.
		Eventually(phone.position).Should(BeNumerically(">", 0))
		first := rig.Must(phone.position())
		Eventually(metric).WithArguments(server, set, "streams").Should(BeEquivalentTo(1))
		Eventually(phone.position).Should(BeNumerically("<", first-40))
		phone.photograph("waiting")

		By("holding the line still, to reload at leisure")
		admit(1, rules.Hour)
		before := rig.Must(phone.position())
		phone.do(chromedp.Reload())
		Expect(phone.position()).To(BeNumerically("<=", before))
		Expect(phone.read(`document.documentElement.scrollWidth <= innerWidth && document.querySelector("progress").value > 0`)).To(Equal("true"))
		Expect(phone.read(`performance.getEntriesByType("resource").filter((r) => !r.name.startsWith(location.origin + "/.weir/room/")).length`)).To(Equal("0"))

		admit(1000, rules.Second)
		Eventually(phone.text).Should(Equal("origin: GET " + wanted + " 0"))
		Expect(phone.read("location.href")).To(Equal(e.url + wanted + "#reviews"))
		Expect(metric(server, set, "arrivals_total")).To(BeEquivalentTo(201))
	})

	It("polls where streams are blocked, and returns to the form that was sent", func() {
		e := startEdge(set, server, guardedSite+`if ($uri = /.weir/room/events) { return 404; }
			location = /cart { default_type text/html; return 200 "<form method=post action=/sellers/ceramics/pay><button>Pay</button></form>"; }`)
		rush(e, 20)
		admit(1, rules.Second)
		phone.do(chromedp.Navigate(e.url+"/cart"), chromedp.Click("button"))
		Eventually(phone.text).Should(ContainSubstring("The spring sale is busy"))
		admit(100, rules.Second)
		Eventually(phone.text).Should(Equal("Pay"))
		phone.do(chromedp.Click("button"))
		Eventually(phone.text).Should(Equal("origin: POST /sellers/ceramics/pay 0"))
	})
})
