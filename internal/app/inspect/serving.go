package inspect

import (
	"cmp"
	"context"
	"fmt"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/kube"
)

const gatewayGroup = "gateway.networking.k8s.io"

// servingKind is a kind whose objects serve certificates from Secrets.
type servingKind struct {
	schema.GroupKind
	secretsOf func(*unstructured.Unstructured) ([]namedSecret, error)
}

var servingKinds = []servingKind{
	{schema.GroupKind{Group: networkingv1.GroupName, Kind: "Ingress"}, secretsOfIngress},
	{schema.GroupKind{Group: gatewayGroup, Kind: "Gateway"}, secretsOfGateway},
	{schema.GroupKind{Group: gatewayGroup, Kind: "ListenerSet"}, secretsOfGateway},
}

// eachServing visits the objects of a kind in all namespaces, since a Gateway can use another namespace's Secret.
func (v *Inventory) eachServing(ctx context.Context, kind servingKind, visit func(kube.Ref, *unstructured.Unstructured) error) error {
	const pageSize = 250
	mapping, err := v.Host.Client.RESTMapper().RESTMapping(kind.GroupKind)
	if meta.IsNoMatchError(err) {
		return nil
	}
	if err != nil {
		return err
	}
	refused, err := v.readEach(nil, true, func(namespace string) error {
		for next := ""; ; {
			var page unstructured.UnstructuredList
			page.SetGroupVersionKind(listKind(mapping.GroupVersionKind))
			if err := v.Host.Views.Live.List(ctx, &page, client.InNamespace(namespace), client.Limit(pageSize), client.Continue(next)); err != nil {
				return err
			}
			for _, item := range page.Items {
				ref := kube.Ref{Kind: kube.Kind(kind.Kind), Namespace: item.GetNamespace(), Name: item.GetName()}
				if err := visit(ref, &item); err != nil {
					return fmt.Errorf("reading %s: %w", ref, err)
				}
			}
			next = page.GetContinue()
			if next == "" {
				return nil
			}
		}
	})
	for _, where := range refused {
		v.refused(kind.Kind, where)
	}
	return err
}

func secretsOfIngress(object *unstructured.Unstructured) (named []namedSecret, err error) {
	var ingress networkingv1.Ingress
	err = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &ingress)
	for _, tls := range ingress.Spec.TLS {
		named = append(named, namedSecret{kube.SecretRef(ingress.Namespace, tls.SecretName), servesFor(tls.Hosts...)})
	}
	return named, err
}

// gatewayRef is the Gateway API's reference to an object, which by default is a Secret of the same namespace.
type gatewayRef struct {
	Group     string `json:"group"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// gateway has the fields of a Gateway or a ListenerSet that name certificates.
type gateway struct {
	Spec struct {
		Listeners []struct {
			Hostname string `json:"hostname"`
			TLS      struct {
				CertificateRefs []gatewayRef `json:"certificateRefs"`
			} `json:"tls"`
		} `json:"listeners"`
		TLS struct {
			Backend struct {
				ClientCertificateRef gatewayRef `json:"clientCertificateRef"`
			} `json:"backend"`
		} `json:"tls"`
	} `json:"spec"`
}

func secretsOfGateway(object *unstructured.Unstructured) (named []namedSecret, err error) {
	var g gateway
	err = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &g)
	add := func(ref gatewayRef, how string) {
		if ref.Name != "" && ref.Group == "" && cmp.Or(ref.Kind, string(kube.Secret)) == string(kube.Secret) {
			named = append(named, namedSecret{kube.SecretRef(cmp.Or(ref.Namespace, object.GetNamespace()), ref.Name), how})
		}
	}
	for _, listener := range g.Spec.Listeners {
		for _, ref := range listener.TLS.CertificateRefs {
			add(ref, servesFor(listener.Hostname))
		}
	}
	add(g.Spec.TLS.Backend.ClientCertificateRef, "presents it to backends")
	return named, err
}

func servesFor(hosts ...string) string {
	if len(hosts) == 0 || hosts[0] == "" {
		return "serves it"
	}
	return "serves it for " + shortList(hosts)
}
