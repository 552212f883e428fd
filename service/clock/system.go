//go:build !faultclock

package clock

// System is the machine's clock.
func System() Source { return machine() }
