package reconcile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// object is a page of OpenAI's API, one of its buckets or results, a record, or a line of the Collector's.
// What it holds is decoded one at a time, since an object can be far larger than its text.
type object struct {
	row
	Data         []json.RawMessage `json:"data"`
	HasMore      bool              `json:"has_more"`
	Results      []json.RawMessage `json:"results"`
	Amount       json.RawMessage   `json:"amount"`
	ResourceLogs []resourceLogs    `json:"resourceLogs"`
}

func decodeObject(text json.RawMessage) (*object, error) {
	var o object
	if json.Unmarshal(text, &o) != nil {
		return nil, errUnknownFile // Its syntax has been checked.
	}
	return &o, nil
}

// lineCounter counts the line ends that have been read through it.
type lineCounter struct {
	io.Reader
	ends int
}

func (c *lineCounter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.ends += bytes.Count(p[:n], []byte("\n"))
	return n, err
}

// jsonFile is a file of values, one after another or in lists. So it may be JSON Lines, or joined pages.
type jsonFile struct {
	*file
	limited io.LimitedReader
	counter lineCounter
	decoder *json.Decoder
}

func (f *file) readJSON(r io.Reader) error {
	j := &jsonFile{file: f, limited: io.LimitedReader{R: r}}
	j.counter.Reader = &j.limited
	j.decoder = json.NewDecoder(&j.counter)
	for {
		j.limited.N = mostValue
		var err error
		if j.nextByte() == '[' {
			err = j.readList()
		} else {
			err = j.readObject()
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// nextByte returns the first byte of the next value, or 0.
func (j *jsonFile) nextByte() byte {
	var first [1]byte
	if j.decoder.More() {
		_, _ = j.decoder.Buffered().Read(first[:]) // More has put it in the buffer.
	}
	return first[0]
}

func (j *jsonFile) readList() error {
	_, _ = j.decoder.Token() // It is the bracket.
	for item := 1; j.decoder.More(); item++ {
		j.limited.N = mostValue
		if err := j.readObject(); err != nil {
			return fmt.Errorf("item %d: %w", item, notEOF(err))
		}
	}
	if _, err := j.decoder.Token(); err != nil {
		return j.locate(notEOF(err))
	}
	return nil
}

func notEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return errors.New("not valid JSON: the list has no end; is the file cut off?")
	}
	return err
}

func (j *jsonFile) readObject() error {
	var o object
	if err := j.decoder.Decode(&o); err != nil {
		return j.locate(err)
	}
	err := j.addObject(&o)
	if err != nil && o.Data == nil { // A page's error names the bucket.
		return j.locate(err)
	}
	return err
}

// locate sets the line: that of a fault of syntax, that on which too long a value begins, or else that on which the value ends.
func (j *jsonFile) locate(err error) error {
	unread, _ := io.ReadAll(j.decoder.Buffered()) // It is in memory.
	_, invalid := errors.AsType[*json.SyntaxError](err)
	_, mistyped := errors.AsType[*json.UnmarshalTypeError](err)
	ended := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	switch {
	case ended && j.limited.N == 0:
		unread = bytes.TrimLeft(unread, " \t\r\n")
		err = fmt.Errorf("this value is over %d MiB long; export a shorter span, or by day", mostValue>>20)
	case mistyped:
		err = errUnknownFile
	case invalid, errors.Is(err, io.ErrUnexpectedEOF):
		// Unlike a Decoder's, the offset that Unmarshal gives is exact. In a list it may pass over the fault, which is then at the start.
		syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(unread, new(json.RawMessage)))
		if ok && (!invalid || syntax.Error() == err.Error()) {
			unread = unread[max(syntax.Offset-1, 0):]
			err = syntax
		}
		err = fmt.Errorf("not valid JSON: %w", err)
	}
	j.line = 1 + j.counter.ends - bytes.Count(unread, []byte("\n"))
	return err
}

func (f *file) addObject(o *object) error {
	switch {
	case o.Data != nil:
		f.startExport()
		f.export.hasMore = o.HasMore
		for i, text := range o.Data {
			b, err := decodeObject(text)
			if err == nil {
				err = f.addBucket(b)
			}
			if err != nil {
				return fmt.Errorf("bucket %d: %w", i+1, err)
			}
		}
		return nil
	case o.ResourceLogs != nil:
		return f.records.addLogs(o.ResourceLogs)
	case o.Start != "":
		if f.export == nil {
			f.startExport()
		}
		return f.addBucket(o)
	case o.ID != "" && o.Version != "":
		f.records.start()
		return f.records.add(&o.row)
	}
	return errUnknownFile
}

func (f *file) addBucket(b *object) error {
	if err := f.export.add(&b.row); err != nil {
		return err
	}
	for _, text := range b.Results {
		result, err := decodeObject(text)
		switch {
		case err != nil:
			return err
		case result.Amount != nil:
			return errCosts
		case result.OutputTokens == "":
			return errors.New("a result has no output_tokens; OpenAI's export must be that of completions")
		}
		result.Start, result.StartISO = b.Start, b.StartISO
		result.End, result.EndISO = b.End, b.EndISO
		if err := f.export.add(&result.row); err != nil {
			return err
		}
	}
	return nil
}
