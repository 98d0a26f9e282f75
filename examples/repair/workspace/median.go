// Package median finds the middle of a list.
package median

// Of returns the median of values, which must not be empty.
func Of(values []int) int {
	return values[len(values)/2]
}
