---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: waitingrooms.weir.dev
spec:
  group: weir.dev
  names:
    categories:
    - weir
    kind: WaitingRoom
    listKind: WaitingRoomList
    plural: waitingrooms
    singular: waitingroom
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: WaitingRoom queues new visitors while they arrive faster than
          the service can take them.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: WaitingRoomSpec is what the user asks for.
            properties:
              target:
                description: |-
                  Target is the group of proxies or applications, in the manifest's own
                  namespace, that loads the ConfigMap weir-<data plane in lower case>-<name>.
                properties:
                  dataPlane:
                    description: |-
                      dataPlane is the program that enforces the limit. A RateLimitPolicy
                      defaults to Nginx at layer L4, Envoy at L7 and Weir at App.
                    enum:
                    - Nginx
                    - NginxStream
                    - Envoy
                    - IstioSidecar
                    - IstioGateway
                    - EnvoyGateway
                    - Weir
                    - Resilience4j
                    - Bucket4j
                    type: string
                  name:
                    description: |-
                      name defaults to the manifest's own name. For IstioSidecar and IstioGateway
                      it is a Service, whose selector picks the pods; for EnvoyGateway, a Gateway.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                type: object
            type: object
          status:
            default:
              observedGeneration: -1
            description: WaitingRoomStatus is what the operator reports.
            properties:
              conditions:
                description: conditions are Accepted, Ready, Enforced and, while only
                  an edit can help, Stalled.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              dataPlane:
                description: dataPlane is the data plane, with its default filled
                  in.
                enum:
                - Nginx
                - NginxStream
                - Envoy
                - IstioSidecar
                - IstioGateway
                - EnvoyGateway
                - Weir
                - Resilience4j
                - Bucket4j
                type: string
              loaded:
                description: loaded is how many of the reporting consumers have this
                  generation, such as 3/3.
                type: string
              observedGeneration:
                description: |-
                  observedGeneration is the generation that this status describes, or -1
                  before the operator has seen the manifest.
                format: int64
                type: integer
              outputs:
                description: outputs are the objects that hold the compiled rules,
                  as Kind/name.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the target is named after the manifest and takes 63 characters
            at most; shorten metadata.name, or set spec.target.name
          rule: size(self.metadata.name) <= 63 || !has(self.spec) || has(self.spec.target)
            && has(self.spec.target.name)
    served: true
    storage: true
    subresources:
      status: {}
