package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

const kubeconfigUsage = "the cluster to use (default: $KUBECONFIG, ~/.kube/config, or the pod's own)"

// loadCluster finds the API server as kubectl does, and this process's namespace.
func loadCluster(kubeconfig string) (config *rest.Config, namespace string, err error) {
	config, namespace, err = loadContext(kubeconfig, "")
	return config, cmp.Or(os.Getenv("POD_NAMESPACE"), namespace), err
}

// loadContext finds the API server and the namespace of a kubeconfig's context, by default the current one.
func loadContext(kubeconfig, context string) (config *rest.Config, namespace string, err error) {
	loading := clientcmd.NewDefaultClientConfigLoadingRules()
	loading.ExplicitPath = kubeconfig
	cluster := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(loading, &clientcmd.ConfigOverrides{CurrentContext: context})
	if config, err = cluster.ClientConfig(); clientcmd.IsEmptyConfig(err) {
		return nil, "", usageError{errors.New("no cluster is configured; pass --kubeconfig")}
	} else if err == nil {
		namespace, _, err = cluster.Namespace()
	}
	if err != nil {
		return nil, "", fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config.QPS = -1 // the API server's own fairness does this better
	return config, namespace, nil
}
