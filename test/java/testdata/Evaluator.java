import java.io.IOException;
import javax.servlet.http.HttpServlet;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;
import org.apache.catalina.Context;
import org.apache.catalina.startup.Tomcat;
import org.apache.catalina.valves.RemoteIpValve;
import org.springframework.context.expression.BeanFactoryResolver;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.expression.spel.standard.SpelExpressionParser;
import org.springframework.expression.spel.support.StandardEvaluationContext;

/** Answers each line of a request's body with its value as SpEL about that request. */
public class Evaluator extends HttpServlet {
    private final GenericApplicationContext application = new GenericApplicationContext();

    @Override
    protected void service(HttpServletRequest request, HttpServletResponse response) throws IOException {
        request.setCharacterEncoding("UTF-8");
        response.setCharacterEncoding("UTF-8");
        for (String line : request.getReader().lines().toList()) {
            var context = new StandardEvaluationContext(request);
            context.setBeanResolver(new BeanFactoryResolver(application));
            String expression = application.getEnvironment().resolvePlaceholders(line);
            response.getWriter().println(new SpelExpressionParser().parseExpression(expression).getValue(context));
        }
    }

    /** Takes a port and a directory to work in. */
    public static void main(String[] args) throws Exception {
        var evaluator = new Evaluator();
        evaluator.application.refresh();

        // Like Spring Boot on Kubernetes: private addresses are trusted unless the property says otherwise.
        var valve = new RemoteIpValve();
        valve.setHostHeader("X-Forwarded-Host");
        valve.setInternalProxies(System.getProperty("server.tomcat.remoteip.internal-proxies", valve.getInternalProxies()));

        var tomcat = new Tomcat();
        tomcat.setPort(Integer.parseInt(args[0]));
        tomcat.setBaseDir(args[1]);
        tomcat.getConnector().setProperty("address", "127.0.0.1");
        tomcat.getEngine().getPipeline().addValve(valve);
        Context root = tomcat.addContext("", null);
        Tomcat.addServlet(root, "evaluator", evaluator);
        root.addServletMappingDecoded("/", "evaluator");
        tomcat.start();
        System.out.println("ready");
        tomcat.getServer().await();
    }
}
