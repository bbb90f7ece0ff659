package amazon

import "testing"

// This test only matches names. It sends nothing.
func TestHosts(t *testing.T) {
	pattern := Hosts("secretsmanager")
	for want, hosts := range map[bool][]string{
		true:  {"secretsmanager.eu-west-1.amazonaws.com:443", "sts.us-gov-west-1.amazonaws.com:443", "sts.cn-north-1.amazonaws.com.cn:443"},
		false: {"secretsmanager.eu-west-1.amazonaws.com:22", "sts.amazonaws.com.example.test:443", "ec2-192-0-2-1.compute-1.amazonaws.com:443", "sts.eu-west-1.elb.amazonaws.com:443"},
	} {
		for _, host := range hosts {
			if pattern.MatchString(host) != want {
				t.Errorf("%s: want %t", host, want)
			}
		}
	}
}
