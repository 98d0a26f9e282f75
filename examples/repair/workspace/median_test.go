package median

import "testing"

func TestOf(t *testing.T) {
	values := []int{9, 1, 5}
	if got := Of(values); got != 5 {
		t.Errorf("got %d, want 5", got)
	}
	if values[0] != 9 {
		t.Error("the caller's slice was reordered")
	}
}
