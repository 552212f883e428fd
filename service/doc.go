// Package service and the packages under it hold the rules. They know no HTTP, SQL or etcd.
package service
