package node

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"syscall"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ProcessOf returns the id of the process in a pod's first container.
func (n *Node) ProcessOf(ctx context.Context, namespace, name string) (int, error) {
	pod, err := n.Client.CoreV1().Pods(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return 0, err
	}
	if len(pod.Status.ContainerStatuses) == 0 {
		return 0, fmt.Errorf("pod %s/%s has not started", namespace, name)
	}
	container := strings.TrimPrefix(pod.Status.ContainerStatuses[0].ContainerID, "containerd://")
	tasks, err := run(n.ctr(ctx, "tasks", "list"))
	if err != nil {
		return 0, err
	}
	for line := range strings.Lines(tasks) {
		// The columns are the container, its process and its state.
		if columns := strings.Fields(line); len(columns) == 3 && columns[0] == container && columns[2] == "RUNNING" {
			return strconv.Atoi(columns[1])
		}
	}
	return 0, fmt.Errorf("pod %s/%s has no running process", namespace, name)
}

// Kill ends the process in a pod's first container, as a crash would. The kubelet then starts it again.
func (n *Node) Kill(ctx context.Context, namespace, name string) error {
	id, err := n.ProcessOf(ctx, namespace, name)
	if err != nil {
		return err
	}
	return syscall.Kill(id, syscall.SIGKILL)
}
