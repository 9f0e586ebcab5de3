package pricefile

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/atomicfile"
	"github.com/codex-exporter/codex-exporter/pricing"
)

// stored is a price file in the state folder: a line of JSON and then the text. It is gzipped for the checksum.
type stored struct {
	// Source is the sourceID of the address or path that the text came from.
	Source string `json:"source"`
	// Name is the address without its credentials.
	Name    string    `json:"name,omitzero"`
	Fetched time.Time `json:"fetched,omitzero"`
	// Imported says that the text was converted from LiteLLM's format.
	Imported bool   `json:"imported,omitzero"`
	Text     []byte `json:"-"`
}

// sourceID is a hash, since an address can hold a token.
func sourceID(source string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(source))) }

func (s *stored) layer() pricing.Layer {
	return pricing.Layer{Name: s.Name, Text: s.Text, Imported: s.Imported}
}

func (s *stored) write(path string) error {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	errHead := json.NewEncoder(w).Encode(s)
	_, errText := w.Write(s.Text)
	if err := errors.Join(errHead, errText, w.Close()); err != nil {
		return err
	}
	return atomicfile.Write(path, packed.Bytes(), 0o600)
}

func readStored(path string) (*stored, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	s, err := unpack(file)
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", path, err)
	}
	return s, nil
}

func unpack(file io.Reader) (*stored, error) {
	r, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	head, text, _ := bytes.Cut(data, []byte("\n"))
	s := &stored{Text: text}
	return s, json.Unmarshal(head, s)
}
