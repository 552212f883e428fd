package dao

import "strconv"

// Key names one counter. A plain biz has one. A series has the code of its own row, such as order:shop7, a
// period has its date text, and a stripe other than 0 has its number.
type Key struct {
	Code, Period string
	Stripe       int
}

// String is also the counter's name in the witness. No code holds a slash.
func (k Key) String() string {
	switch {
	case k.Period != "":
		return k.Code + "/period/" + k.Period
	case k.Stripe > 0:
		return k.Code + "/stripe/" + strconv.Itoa(k.Stripe)
	}
	return k.Code
}

// Key is that of the counter on stripe 0.
func (c Counter) Key() Key { return Key{Code: c.Code, Period: c.Period} }
