package agent

import (
	"bytes"
	"context"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir-dev/weir/internal/output"
	conf "github.com/weir-dev/weir/internal/render/nginx"
)

// Check looks once, at the configuration that the command would run, for what
// Run looks for at each change. An error means that it could not look.
func Check(ctx context.Context, command []string) (problems []error, err error) {
	n := &nginx{command: command}
	if _, err := n.test(ctx); err != nil {
		return nil, err
	}
	config, err := readConfig(n.mainFile(), strings.TrimSpace(conf.Banner))
	if err != nil {
		return nil, err
	}
	if !bytes.Contains(n.dump, []byte(strings.TrimSpace(conf.Banner))) {
		return nil, fmt.Errorf("%s includes none of Weir's files", n.mainFile())
	}
	for _, top := range config {
		if top.name != "http" && top.name != "stream" {
			continue
		}
		problems = append(problems, unusedRules(top), untrustedCA(top))
		for _, found := range inspect(config, top.name) {
			problems = append(problems, found)
		}
	}
	return slices.DeleteFunc(problems, func(err error) bool { return err == nil }), nil
}

// unusedRules finds zones that no server counts in.
func unusedRules(top *directive) error {
	zone := slices.IndexFunc(top.block, func(d *directive) bool { return d.weirs && strings.HasSuffix(d.name, "_zone") })
	if zone < 0 || slices.ContainsFunc(top.block, func(d *directive) bool { return slices.ContainsFunc(d.block, isWeirs) }) {
		return nil
	}
	return fmt.Errorf("no server in the %s includes %s, so nothing is limited", top, conf.ServerFile)
}

// untrustedCA finds a CA beside http.conf that is not where server.conf looks for it. Run would see to that.
func untrustedCA(top *directive) error {
	upstream := slices.IndexFunc(top.block, func(d *directive) bool { return d.weirs && d.name == "upstream" })
	if upstream < 0 {
		return nil
	}
	dir := filepath.Dir(top.block[upstream].file)
	server, _ := os.ReadFile(filepath.Join(dir, conf.ServerFile))
	if !bytes.Contains(server, []byte(conf.SystemRoots)) {
		return nil
	}
	path := filepath.Join(dir, output.CAKey)
	roots := certificatesIn(conf.SystemRoots)
	for _, certificate := range certificatesIn(path) {
		if !slices.Contains(roots, certificate) {
			return fmt.Errorf("the rooms cannot call their server until %s is in %s", path, conf.SystemRoots)
		}
	}
	return nil
}

// certificatesIn takes a file that is not there for an empty one.
func certificatesIn(path string) (all []string) {
	text, _ := os.ReadFile(path)
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		all = append(all, string(block.Bytes))
	}
	return all
}
