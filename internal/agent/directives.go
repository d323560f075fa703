package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// directive is one statement of nginx's configuration.
type directive struct {
	name  string
	args  []string
	block []*directive
	file  string
	line  int
	// weirs is true in the files that the agent wrote.
	weirs bool
}

func (d *directive) String() string { return fmt.Sprintf("%s at %s:%d", d.name, d.file, d.line) }

func (d *directive) lastArg() string {
	if len(d.args) == 0 {
		return ""
	}
	return d.args[len(d.args)-1]
}

// holds reports whether the block has such a line, at any depth.
func (d *directive) holds(such func(*directive) bool) bool {
	return slices.ContainsFunc(d.block, func(inner *directive) bool { return such(inner) || inner.holds(such) })
}

// besideWeirs names a file in the folder from which the block includes Weir's, or is "".
func besideWeirs(top *directive, name string) string {
	if i := slices.IndexFunc(top.block, isWeirs); i >= 0 {
		return filepath.Join(filepath.Dir(top.block[i].file), name)
	}
	return ""
}

// configReader reads a configuration that nginx has accepted.
type configReader struct {
	// dir is where nginx looks for a relative include.
	dir string
	// mark is a text that only Weir's files hold.
	mark string
	// files are read once, however many servers include them.
	files map[string][]*directive
}

// readConfig returns the directives of the main file, with each include replaced by its own.
func readConfig(main, mark string) ([]*directive, error) {
	r := &configReader{dir: filepath.Dir(main), mark: mark, files: map[string][]*directive{}}
	return r.read(main)
}

func (r *configReader) read(path string) ([]*directive, error) {
	if known, found := r.files[path]; found {
		return known, nil
	}
	r.files[path] = nil // ends an include of itself
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text := string(content)
	p := &parser{rest: text, file: path, line: 1, weirs: strings.Contains(text, r.mark), include: r.include}
	r.files[path], err = p.block("", true)
	return r.files[path], err
}

func (r *configReader) include(pattern string) (all []*directive, err error) {
	if !filepath.IsAbs(pattern) {
		pattern = filepath.Join(r.dir, pattern)
	}
	paths, err := filepath.Glob(pattern)
	for _, path := range paths {
		// Unlike Go's, nginx's * passes over hidden files.
		if strings.HasPrefix(filepath.Base(path), ".") && !strings.HasPrefix(filepath.Base(pattern), ".") {
			continue
		}
		directives, err := r.read(path)
		if err != nil {
			return nil, err
		}
		all = append(all, directives...)
	}
	return all, err
}

// token follows nginx: a quote, # or } is special only where a word starts, and { not after $.
var token = regexp.MustCompile(`(?s)^(?:\s|#[^\n]*)*(` +
	`[;{}]|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|(?:\\.|\$\{|[^\s;{])+|\z)`)

type parser struct {
	rest, file string
	line       int
	weirs      bool
	include    func(pattern string) ([]*directive, error)
}

func (p *parser) skip(length int) {
	p.line += strings.Count(p.rest[:length], "\n")
	p.rest = p.rest[length:]
}

// next returns a token as it is written, or "" at the end.
func (p *parser) next() string {
	found := token.FindStringSubmatch(p.rest)
	p.skip(len(found[0]))
	return found[1]
}

// inherits reports whether limits pass into a block.
func (d *directive) inherits() bool {
	return slices.Contains([]string{"http", "stream", "server", "location", "if"}, d.name)
}

// block reads directives up to the token end. It is told not to follow the
// includes of a map or geo, which can be very large.
func (p *parser) block(end string, follow bool) (all []*directive, err error) {
	for name := p.next(); name != end; name = p.next() {
		d := &directive{name: strings.Trim(name, `"'`), file: p.file, line: p.line, weirs: p.weirs}
		word := p.next()
		for ; word != ";" && word != "{" && word != "}" && word != ""; word = p.next() {
			d.args = append(d.args, strings.Trim(word, `"'`))
		}
		found := []*directive{d}
		switch {
		case word == "" || word == "}" || name == "}":
			err = fmt.Errorf("cannot find the end of %s", d)
		case word == "{" && (d.weirs || strings.HasSuffix(d.name, "_by_lua_block")):
			p.skipBlock()
		case word == "{":
			d.block, err = p.block("}", d.inherits())
		case follow && d.name == "include" && len(d.args) == 1:
			found, err = p.include(d.args[0])
		}
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

// skipBlock passes over Lua, which has a syntax of its own, and over Weir's
// blocks, which can fill a megabyte. The braces of both are balanced.
func (p *parser) skipBlock() {
	end := 0
	for depth := 1; depth > 0 && end < len(p.rest); end++ {
		switch p.rest[end] {
		case '{':
			depth++
		case '}':
			depth--
		}
	}
	p.skip(end)
}
