package dagmodel

// slab builds many short slices, one after another, in few allocations.
type slab[T any] struct {
	chunk []T
	start int // of the slice being built
}

func (s *slab[T]) add(item T) {
	if len(s.chunk) == cap(s.chunk) {
		open := s.open()
		size := max(min(2*cap(s.chunk), 1024), 2*len(open), 8)
		s.chunk, s.start = append(make([]T, 0, size), open...), 0
	}
	s.chunk = append(s.chunk, item)
}

// open returns the slice being built.
func (s *slab[T]) open() []T { return s.chunk[s.start:len(s.chunk):len(s.chunk)] }

// take ends the slice being built and returns it, or nil if it is empty.
func (s *slab[T]) take() []T {
	items := s.open()
	s.start = len(s.chunk)
	if len(items) == 0 {
		return nil
	}
	return items
}
