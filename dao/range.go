package dao

// Range is the numbers First, First+Stride, … up to Last. Both ends belong to it.
type Range struct {
	First, Last, Stride int64
}

// Len is how many numbers the range holds.
func (r Range) Len() int64 {
	return (r.Last-r.First)/r.Stride + 1
}

// Head is the range's first n numbers. n is from 1 to Len.
func (r Range) Head(n int64) Range {
	r.Last = r.First + (n-1)*r.Stride
	return r
}

// Skip is the range without its first n numbers. n is below Len.
func (r Range) Skip(n int64) Range {
	r.First += n * r.Stride
	return r
}
