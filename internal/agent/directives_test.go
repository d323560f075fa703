package agent

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// Whatever the files hold, the agent must outlive reading them, since nginx ends with it.
func FuzzInspect(f *testing.F) {
	f.Add("http { error_page 500 /x; server { include w; location / { limit_req zone=a; } } }", "error_page 429 = @weir_close; limit_req zone=w;")
	f.Add("http { limit_conn 'a\\'' 1; server { include w; if ($a = \"}\") { error_page; } # }\n } }", "limit_conn_dry_run on; limit_conn w 1;")
	f.Fuzz(func(t *testing.T, users, weirs string) {
		included, _ := (&parser{rest: weirs, weirs: true}).block("", false)
		config, err := (&parser{rest: users, include: func(string) ([]*directive, error) { return included, nil }}).block("", true)
		if found := inspect(config, "http"); err == nil && !strings.Contains(users, "include") && found.first() != nil {
			t.Errorf("without Weir's files: %v", found.first())
		}
	})
}

var _ = Describe("Reading nginx's configuration", func() {
	read := func(files map[string]string) ([]*directive, error) {
		dir := GinkgoT().TempDir()
		for name, text := range files {
			Expect(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)).To(Succeed())
		}
		return readConfig(filepath.Join(dir, "nginx.conf"), "# mark")
	}

	DescribeTable("finds the directive after", func(text string) {
		config, err := read(map[string]string{"nginx.conf": "server {\r\n" + text + "\r\nlimit_req\r\n\t'zone=a';}"})
		Expect(err).NotTo(HaveOccurred())
		Expect(config[0].block).To(HaveLen(2))
		last := config[0].block[1]
		Expect([]any{last.name, last.args, last.line}).To(Equal([]any{"limit_req", []string{"zone=a"}, 3}))
	},
		Entry("a comment", `root /a; # } "`),
		Entry("quoted punctuation", `return 200 "}; \" #" '{ \' "';`),
		Entry("punctuation inside a word", `set $a ${b}c#d"e}\;;`),
		Entry("a condition", `if ($a ~ "x{2}") { return 403; }`),
		Entry("Lua", `content_by_lua_block { local t={a=1} ngx.say(#t) }`),
	)

	It("follows includes as nginx does, but not those of a map", func() {
		config, err := read(map[string]string{
			"nginx.conf": "include *.site; map $a $b { include large; }", "large": "a 1; b 2;",
			"b.site": "second; # mark", "a.site": "first;", ".hidden.site": "never;",
		})
		Expect(err).NotTo(HaveOccurred())
		Expect(config).To(HaveLen(3))
		Expect([]any{config[0].name, config[0].weirs, config[1].name, config[1].weirs}).To(Equal([]any{"first", false, "second", true}))
		Expect(config[2].block).To(HaveLen(1))
	})

	It("names the line where it loses its way", func() {
		Expect(read(map[string]string{"nginx.conf": "http {\nroot /a }"})).Error().To(MatchError(MatchRegexp(`root at .*nginx.conf:2`)))
	})
})
