package e2e

import (
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	lua "github.com/yuin/gopher-lua"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/weir-dev/weir/api/v1alpha1"
	"github.com/weir-dev/weir/test/rig"
)

type health struct{ Status, Message string }

// argoHealth runs the manifest's script with the only library of Argo CD's that it may need.
func argoHealth(manifest v1alpha1.Manifest) health {
	GinkgoHelper()
	patch, err := os.ReadFile(rig.Path("examples", "argocd", "health.yaml"))
	Expect(err).NotTo(HaveOccurred())
	var settings corev1.ConfigMap
	Expect(yaml.UnmarshalStrict(patch, &settings)).To(Succeed())
	object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(manifest)
	Expect(err).NotTo(HaveOccurred())

	state := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer state.Close()
	lua.OpenBase(state)
	state.SetTop(0)
	state.SetGlobal("obj", toLua(state, object))
	Expect(state.DoString(settings.Data["resource.customizations.health.weir.dev_"+manifest.KindName()])).To(Succeed())
	result := state.CheckTable(-1)
	return health{lua.LVAsString(result.RawGetString("status")), lua.LVAsString(result.RawGetString("message"))}
}

func toLua(state *lua.LState, value any) lua.LValue {
	table := state.NewTable()
	switch value := value.(type) {
	case map[string]any:
		for name, field := range value {
			table.RawSetString(name, toLua(state, field))
		}
	case []any:
		for _, item := range value {
			table.Append(toLua(state, item))
		}
	case string:
		return lua.LString(value)
	case int64:
		return lua.LNumber(value)
	case bool:
		return lua.LBool(value)
	default:
		return lua.LNil
	}
	return table
}

// health is Argo CD's verdict on the manifest as the cluster has it now.
func (s site) health(manifest v1alpha1.Manifest) health {
	GinkgoHelper()
	Expect(s.Client.Get(GinkgoT().Context(), client.ObjectKeyFromObject(manifest), manifest)).To(Succeed())
	return argoHealth(manifest)
}

var _ = DescribeTable("Argo CD's health of each kind at generation 2",
	func(observed int, conditions map[string]metav1.ConditionStatus, expected health) {
		for _, manifest := range v1alpha1.Manifests() {
			manifest.SetGeneration(2)
			status := manifest.CommonStatus()
			status.ObservedGeneration = int64(observed)
			for name, value := range conditions {
				status.Conditions = append(status.Conditions, metav1.Condition{Type: name, Status: value, Message: "of " + name})
			}
			Expect(argoHealth(manifest)).To(Equal(expected), manifest.KindName())
		}
	},
	Entry("without a status", 0, nil, unseen),
	Entry("before the operator has seen it", -1, nil, unseen),
	Entry("Ready at an older generation", 1, map[string]metav1.ConditionStatus{"Ready": "True"}, unseen),
	Entry("Stalled at an older generation", 1, map[string]metav1.ConditionStatus{"Stalled": "True"}, unseen),
	Entry("not yet Ready", 2, map[string]metav1.ConditionStatus{"Ready": "False"}, health{"Progressing", "of Ready"}),
	Entry("Stalled", 2, map[string]metav1.ConditionStatus{"Ready": "False", "Stalled": "True"}, health{"Degraded", "of Stalled"}),
	Entry("failing to load", 2, map[string]metav1.ConditionStatus{"Ready": "False", "Enforced": "False"}, health{"Degraded", "of Enforced"}),
	Entry("Ready without reports", 2, map[string]metav1.ConditionStatus{"Ready": "True", "Enforced": "Unknown"}, health{"Healthy", "of Enforced"}),
	Entry("a dry run", 2, map[string]metav1.ConditionStatus{"Ready": "True", "Enforced": "False"}, health{"Healthy", "of Enforced"}),
	Entry("Enforced", 2, map[string]metav1.ConditionStatus{"Ready": "True", "Enforced": "True"}, health{"Healthy", "of Enforced"}),
)

var unseen = health{"Progressing", "Waiting for the operator to see this generation"}
