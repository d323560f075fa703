package envoymodel

import (
	"cmp"
	"fmt"
	"net/netip"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
	"unicode"

	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	exprv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/rate_limit_descriptors/expr/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"
	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
)

const defaultProgramSize = 100

func (p *Proxy) headerMatcher(config *routev3.HeaderMatcher) (func(*stream) bool, error) {
	matches, err := p.stringMatcher(config.GetStringMatch())
	return func(s *stream) bool {
		values := s.headers[strings.ToLower(config.GetName())]
		if len(values) == 0 && !config.GetTreatMissingHeaderAsEmpty() {
			return false
		}
		if len(values) == 0 || !p.MatchEachValue {
			values = []string{strings.Join(values, ",")}
		}
		return slices.ContainsFunc(values, matches) != config.GetInvertMatch()
	}, err
}

func (p *Proxy) queryMatcher(config *routev3.QueryParameterMatcher) (func(*stream) bool, error) {
	matches, err := p.stringMatcher(config.GetStringMatch())
	return func(s *stream) bool {
		value, found := s.parameter(config.GetName())
		return found && matches(value)
	}, err
}

func (p *Proxy) stringMatcher(config *matcherv3.StringMatcher) (func(string) bool, error) {
	compare := func(text, literal string) bool { return text == literal }
	switch config.GetMatchPattern().(type) {
	case *matcherv3.StringMatcher_SafeRegex:
		own := config.GetSafeRegex().GetGoogleRe2().GetMaxProgramSize().GetValue() //nolint:staticcheck // Envoy still honours it
		return compileRE2(`^(?:`+config.GetSafeRegex().GetRegex()+`)$`, cmp.Or(int(own), p.runtimeProgramSize()))
	case *matcherv3.StringMatcher_Prefix:
		compare = strings.HasPrefix
	case *matcherv3.StringMatcher_Suffix:
		compare = strings.HasSuffix
	case *matcherv3.StringMatcher_Contains:
		compare = strings.Contains
	}
	literal := config.GetExact() + config.GetPrefix() + config.GetSuffix() + config.GetContains()
	if config.GetIgnoreCase() {
		return func(text string) bool { return compare(strings.ToLower(text), strings.ToLower(literal)) }, nil
	}
	return func(text string) bool { return compare(text, literal) }, nil
}

func (p *Proxy) runtimeProgramSize() int {
	size := defaultProgramSize
	for _, layer := range p.bootstrap.GetLayeredRuntime().GetLayers() {
		size = cmp.Or(int(layer.GetStaticLayer().GetFields()["re2.max_program_size.error_level"].GetNumberValue()), size)
	}
	return size
}

// asGo restates what differs in RE2: \C takes any byte, and a negated class
// takes no byte that is not UTF-8, which Go would read as U+FFFD.
var asGo = strings.NewReplacer(`\\`, `\\`, `\[`, `\[`, `\C`, `(?s:.)`, `[^`, `[^\x{FFFD}`)

// compileRE2 estimates RE2's program size from Go's, and errs high: RE2 works
// on bytes, so each range of a class is an instruction, and a class that
// reaches beyond ASCII needs about ten more.
func compileRE2(pattern string, largest int) (func(string) bool, error) {
	tree, err := syntax.Parse(asGo.Replace(pattern), syntax.Perl)
	if err != nil {
		return nil, err
	}
	program, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return nil, err
	}
	size := len(program.Inst)
	for _, instruction := range program.Inst {
		switch runes := instruction.Rune; {
		case len(runes) == 1:
			size += len(string(runes[0])) - 1
		case instruction.Op == syntax.InstRune && runes[len(runes)-1] > unicode.MaxASCII:
			size += len(runes)/2 + 10
		case instruction.Op == syntax.InstRune:
			size += len(runes)/2 - 1
		}
	}
	if size > largest {
		return nil, fmt.Errorf("regex %.60q: RE2 program size of about %d > max program size of %d", pattern, size, largest)
	}
	return regexp.MustCompile(asGo.Replace(pattern)).MatchString, nil
}

// celEnvironment has no macros, as Envoy allows no comprehensions.
var celEnvironment = sync.OnceValues(func() (*cel.Env, error) { return cel.NewEnv(cel.ClearMacros()) })

func expression(config *exprv3.Descriptor) (action, error) {
	environment, err := celEnvironment()
	if err != nil {
		return nil, err
	}
	parsed, issues := environment.Parse(config.GetText())
	if issues.Err() != nil {
		return nil, issues.Err()
	}
	for _, call := range ast.MatchDescendants(ast.NavigateAST(parsed.NativeRep()), ast.FunctionMatcher("matches")) {
		// CEL has a ceiling of its own, which no setting lifts.
		if _, err := compileRE2(fmt.Sprint(call.AsCall().Args()[0].AsLiteral().Value()), defaultProgramSize); err != nil {
			return nil, err
		}
	}
	program, err := environment.Program(parsed)
	return func(s *stream) (entry, bool) {
		headers := map[string]string{}
		for name, values := range s.headers {
			headers[name] = strings.Join(values, ",")
		}
		result, _, err := program.Eval(object{
			"request":     object{"headers": headers},
			"source":      object{"address": netip.AddrPortFrom(s.remote, 0).String()},
			"destination": object{"port": s.port},
			"metadata":    object{"filter_metadata": s.metadata},
		})
		if err != nil {
			return entry{}, false
		}
		return entry{config.GetDescriptorKey(), fmt.Sprint(result.Value())}, true
	}, err
}
