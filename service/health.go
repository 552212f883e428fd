package service

// Health is how one generator stands.
type Health struct {
	Starting  bool  // it is not up, and has not failed its first try
	Serving   bool  // it can issue IDs now
	HasServed bool  // it could at some time since the node started
	Held      bool  // a recovery keeps every node from serving, for now
	Problem   error // why it cannot, or why it will not for long
}
