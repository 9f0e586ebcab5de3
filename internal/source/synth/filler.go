package synth

import (
	"encoding/base64"
	"encoding/binary"
)

// filler is a long text, escaped for a JSON string, from which texts of any size are cut.
type filler struct {
	g    *generator
	text []byte
	// wordAt has the offsets at which the text can be cut.
	wordAt []int32
	// longest is the size of the longest cut.
	longest int
}

// newFiller joins a number of words. In the vocabulary, a word is as likely as it is frequent.
func (g *generator) newFiller(words, longest int, vocabulary ...string) filler {
	f := filler{g: g, longest: longest}
	for range words {
		f.wordAt = append(f.wordAt, int32(len(f.text)))
		f.text = append(f.text, pick(g, vocabulary...)...)
		f.text = append(f.text, ' ')
	}
	return f
}

// cut returns a text of about median bytes.
func (f filler) cut(median, sigma float64) []byte {
	bytesInWord := len(f.text) / len(f.wordAt)
	words := min(f.g.logNormal(median, sigma), f.longest) / bytesInWord
	first := f.g.IntN(len(f.wordAt) - words)
	return f.text[f.wordAt[first]:f.wordAt[first+words]]
}

// noise is base64, which stands for images and encrypted text.
type noise struct {
	g    *generator
	text []byte
}

func (g *generator) newNoise(size int) noise {
	var data []byte
	for range size / 8 {
		data = binary.LittleEndian.AppendUint64(data, g.Uint64())
	}
	return noise{g, base64.RawStdEncoding.AppendEncode(nil, data)}
}

// cut returns about median bytes.
func (n noise) cut(median, sigma float64) []byte {
	size := min(n.g.logNormal(median, sigma), len(n.text)*7/8)
	first := n.g.IntN(len(n.text) - size)
	return n.text[first : first+size]
}

// texts are the kinds of text in a real home. They differ in what slows a reader: escapes, and bytes beyond ASCII.
type texts struct {
	// english has few escapes. speech is what the user and the model say, much of it in Chinese.
	english, speech filler
	// windows and unix are what commands print there.
	windows, unix filler
	opaque        noise
}

func (g *generator) newTexts() *texts {
	const words, longest = 40_000, 45_000
	return &texts{
		english: g.newFiller(words, longest,
			"Read the code before you change it.", "Keep each answer short and plain.", "When a test fails, say which one,",
			"and leave other files as they are.", `\n- Prefer small steps to large ones.`),
		speech: g.newFiller(words, longest,
			"先运行测试，再修改这个函数。", "这个错误来自配置文件", "the handler in `cart.go`", "returns before the retry,", `\n- see checkout_test.go:42`),
		windows: g.newFiller(words, longest,
			`if total > limit then\r\n`, `\treturn nil, \"too many\"\r\n`, `src\\cart\\item.lua:42:`, "-- 计算订单的总价和税", `\"status\": \"open\",`,
			"local price = item.price * count", "function Cart:add(item, count)", `end\r\n\r\n`),
		unix: g.newFiller(words, longest,
			`if total > limit {\n`, `return errors.New(\"too many\")\n`, "src/cart/item.go:42: undefined: tax", "// 计算订单总价 with tax",
			"price := item.Price * count", "func (c *Cart) Add(item Item) error {", `ok\texample.com/cart  0.412s\n`),
		opaque: g.newNoise(1 << 20),
	}
}

// unread is what was logged since the last request, and so what the next one adds to its context.
type unread struct{ tokens int64 }

// add counts a text, and returns it.
func (u *unread) add(text []byte) []byte {
	const bytesInToken = 4
	u.tokens += int64(len(text) / bytesInToken)
	return text
}
