//go:build java

// Package java_test runs the expressions rendered for Bucket4j with Spring's own
// SpEL, on requests that Tomcat has parsed.
package java_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/weir-dev/weir/pkg/rules"
	"github.com/weir-dev/weir/test/rig"
)

func TestJava(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Bucket4j expressions in Spring and Tomcat")
}

var jars = []string{
	"commons-logging", "spring3-aop", "spring3-beans", "spring3-context", "spring3-core", "spring3-expression", "spring3-web",
	"tomcat9-annotations-api", "tomcat9-api", "tomcat9-catalina", "tomcat9-coyote", "tomcat9-jaspic-api", "tomcat9-jni",
	"tomcat9-juli", "tomcat9-servlet-api", "tomcat9-util", "tomcat9-util-scan",
}

// tomcat is a running testdata/Evaluator.java.
type tomcat struct{ address, port string }

func startTomcat(properties ...string) tomcat {
	GinkgoHelper()
	var classPath []string
	for _, jar := range jars {
		path := "/usr/share/java/" + jar + ".jar"
		Expect(path).To(BeAnExistingFile(), "run `make test-java`")
		classPath = append(classPath, path)
	}
	address := rig.FreeAddress()
	_, port, _ := strings.Cut(address, ":")
	args := []string{"-cp", strings.Join(classPath, ":"), "-Drandom.uuid=replica"}
	for _, property := range properties {
		args = append(args, "-D"+property)
	}
	session := rig.Start(exec.Command(rig.Tool("java"), append(args, "testdata/Evaluator.java", port, GinkgoT().TempDir())...))
	Eventually(session, "2m").Should(gbytes.Say("ready"))
	return tomcat{address, port}
}

// evaluate sends a request byte for byte, from its clientIP, and returns each expression's value.
func (t tomcat) evaluate(request rules.Request, expressions ...string) []string {
	GinkgoHelper()
	var from net.TCPAddr
	var method, target, headers string
	for _, value := range request {
		switch value.Attribute.Kind() {
		case rules.KindClientIP:
			from.IP = net.ParseIP(value.Text)
		case rules.KindMethod:
			method = value.Text
		case rules.KindPath:
			target = value.Text
		case rules.KindHost:
			headers += "Host: " + value.Text + "\r\n"
		case rules.KindHeader:
			headers += value.Attribute.Name() + ": " + value.Text + "\r\n"
		default:
		}
	}
	connection, err := (&net.Dialer{LocalAddr: &from}).Dial("tcp", t.address)
	Expect(err).NotTo(HaveOccurred())
	defer connection.Close()
	Expect(connection.SetDeadline(time.Now().Add(time.Minute))).To(Succeed())
	body := strings.Join(expressions, "\n")
	Expect(fmt.Fprintf(connection, "%s %s HTTP/1.1\r\n%sContent-Length: %d\r\n\r\n%s", method, target, headers, len(body), body)).
		Error().NotTo(HaveOccurred())
	response, err := http.ReadResponse(bufio.NewReader(connection), nil)
	Expect(err).NotTo(HaveOccurred())
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	Expect(response.StatusCode, err).To(Equal(http.StatusOK), "%q: %s", request, answer)
	values := strings.Split(strings.TrimSuffix(string(answer), "\n"), "\n")
	Expect(values).To(HaveLen(len(expressions)))
	return values
}
