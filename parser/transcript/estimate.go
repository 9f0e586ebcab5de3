package transcript

// ImageTokens stands for the size of an image, which has nothing to do with the length of its base64.
const ImageTokens = 1000

// sampled is how many bytes Estimate reads in each of three places of a long text.
const sampled = 128

// Estimate guesses the tokens of some JSON text. It only divides a measured step among its items, so what
// matters is that prose, code and data come out in the right proportion. It reads no more than three samples.
func Estimate(text []byte) int64 {
	if len(text) <= 3*sampled {
		return (eighths(text) + 7) / 8
	}
	var sum int64
	for _, sixth := range [...]int{1, 3, 5} {
		start := len(text)*sixth/6 - sampled/2
		sum += eighths(text[start : start+sampled])
	}
	return sum * int64(len(text)) / (8 * 3 * sampled)
}

// The classes of byte. A tokenizer begins a new token where the class changes.
const (
	space = iota
	letter
	digit
	symbol
	// wide is a byte of a character beyond ASCII.
	wide
	// escape is a backslash, which JSON added.
	escape
	classes
)

// weights has the eighths of a token that a byte adds, after a byte of another class and after one of its own.
var weights = [classes][2]uint8{space: {0, 1}, letter: {7, 0}, digit: {10, 3}, symbol: {7, 3}, wide: {4, 2}}

// weightAfter is weights by the classes of two bytes, which saves a branch that cannot be predicted.
var weightAfter = func() (table [8][8]uint8) {
	for last := range classes {
		for class := range classes {
			table[last][class] = weights[class][0]
		}
		table[last][last] = weights[last][1]
	}
	return table
}()

var classOf = func() (table [256]uint8) {
	for c := range table {
		switch {
		case c >= 0x80:
			table[c] = wide
		case c|0x20 >= 'a' && c|0x20 <= 'z':
			table[c] = letter
		case c >= '0' && c <= '9':
			table[c] = digit
		case c == '\\':
			table[c] = escape
		case c > ' ':
			table[c] = symbol
		}
	}
	return table
}()

// eighths returns eight times the tokens of a short text. Each byte adds a little, since long words are several tokens.
func eighths(text []byte) int64 {
	sum := int64(len(text)) / 2
	var last uint8
	for _, c := range text {
		class := classOf[c]
		sum += int64(weightAfter[last%8][class%8])
		last = class
	}
	return sum
}
