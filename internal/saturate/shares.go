package saturate

import "math/bits"

// Shares divides an Amount in proportion to weights that add up to Weight. The shares add up to the Amount exactly.
type Shares struct{ Amount, Weight int64 }

// Next returns the share of the next weight. It is 0 once the Weight is used up.
func (s *Shares) Next(weight int64) int64 {
	weight = min(weight, s.Weight)
	if weight <= 0 || s.Amount <= 0 {
		return 0
	}
	high, low := bits.Mul64(uint64(s.Amount), uint64(weight))
	share, _ := bits.Div64(high, low, uint64(s.Weight))
	s.Amount -= int64(share)
	s.Weight -= weight
	return int64(share)
}
