package testbed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/golang-jwt/jwt/v5"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/keyutil"
)

// accountKeeper does the part of kube-controller-manager's work that the demo needs, where that program is missing.
// It gives each namespace its default ServiceAccount, and fills the Secrets that ask for an account's token.
type accountKeeper struct {
	core       corev1client.CoreV1Interface
	signingKey any
	ca         []byte
}

func (c *Cluster) startAccountKeeper(ctx context.Context) error {
	core, err := corev1client.NewForConfig(c.Config)
	if err != nil {
		return err
	}
	key, err := keyutil.PrivateKeyFromFile(c.path("accounts.key"))
	if err != nil {
		return err
	}
	keeper := accountKeeper{core: core, signingKey: key, ca: c.Config.CAData}
	if err := keeper.addDefaultAccounts(ctx); err != nil {
		return err
	}
	ctx, c.stopAccountKeeper = context.WithCancel(context.WithoutCancel(ctx))
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		// The next round tries again, so the file only needs the latest failure.
		if err := errors.Join(keeper.addDefaultAccounts(ctx), keeper.fillTokens(ctx)); err != nil && ctx.Err() == nil {
			_ = os.WriteFile(c.path("accounts.log"), []byte(err.Error()+"\n"), 0o600)
		}
	}, 250*time.Millisecond)
	return nil
}

func (k accountKeeper) addDefaultAccounts(ctx context.Context) error {
	namespaces, err := k.core.Namespaces().List(ctx, metav1.ListOptions{FieldSelector: "status.phase=Active"})
	if err != nil {
		return err
	}
	accounts, err := k.core.ServiceAccounts("").List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=default"})
	if err != nil {
		return err
	}
	served := sets.New[string]()
	for _, account := range accounts.Items {
		served.Insert(account.Namespace)
	}
	for _, namespace := range namespaces.Items {
		if served.Has(namespace.Name) {
			continue
		}
		account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}}
		if _, err := k.core.ServiceAccounts(namespace.Name).Create(ctx, account, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
			return err
		}
	}
	return nil
}

func (k accountKeeper) fillTokens(ctx context.Context) error {
	secrets, err := k.core.Secrets("").List(ctx, metav1.ListOptions{FieldSelector: "type=" + string(corev1.SecretTypeServiceAccountToken)})
	if err != nil {
		return err
	}
	var failures []error
	for _, secret := range secrets.Items {
		if len(secret.Data[corev1.ServiceAccountTokenKey]) == 0 {
			failures = append(failures, k.fillToken(ctx, &secret))
		}
	}
	return errors.Join(failures...)
}

// fillToken signs the claims that the API server expects of a token that is kept in a Secret.
func (k accountKeeper) fillToken(ctx context.Context, secret *corev1.Secret) error {
	account, err := k.core.ServiceAccounts(secret.Namespace).Get(ctx, secret.Annotations[corev1.ServiceAccountNameKey], metav1.GetOptions{})
	if err != nil {
		return err
	}
	const issuer = "kubernetes/serviceaccount"
	const prefix = "kubernetes.io/serviceaccount/"
	token, err := jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.MapClaims{
		"iss":                           issuer,
		"sub":                           fmt.Sprintf("system:serviceaccount:%s:%s", account.Namespace, account.Name),
		prefix + "namespace":            account.Namespace,
		prefix + "secret.name":          secret.Name,
		prefix + "service-account.name": account.Name,
		prefix + "service-account.uid":  account.UID,
	}).SignedString(k.signingKey)
	if err != nil {
		return err
	}
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	secret.Annotations[corev1.ServiceAccountUIDKey] = string(account.UID)
	secret.Data[corev1.ServiceAccountTokenKey] = []byte(token)
	secret.Data[corev1.ServiceAccountNamespaceKey] = []byte(secret.Namespace)
	secret.Data[corev1.ServiceAccountRootCAKey] = k.ca
	_, err = k.core.Secrets(secret.Namespace).Update(ctx, secret, metav1.UpdateOptions{})
	return err
}
