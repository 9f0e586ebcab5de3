package pricefile

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/litellm"
	"github.com/codex-exporter/codex-exporter/internal/text/yamlfile"
	"github.com/codex-exporter/codex-exporter/pricing"
)

// LiteLLMURL is where LiteLLM publishes its list.
const LiteLLMURL = "https://raw.githubusercontent.com/BerriAI/litellm/main/model_prices_and_context_window.json"

const fetchEvery = 24 * time.Hour

// Fetch is the outcome of an Update.
type Fetch struct {
	// Address is fit to be shown.
	Address string
	// Changed says that the list is not the one that was kept before.
	Changed bool
	// Import says what was made of a list in LiteLLM's format. It is nil for a price file.
	Import *litellm.Overlay
}

// Due reports whether prices_url should be fetched, and whether the state folder has no list from it at all.
func Due(c *config.Config, now time.Time) (due, lacking bool) {
	if c.PricesURL == "" {
		return false, false
	}
	kept, err := readStored(fetchedPath(c))
	if err != nil || kept.Source != sourceID(c.PricesURL) {
		return true, true
	}
	return now.Sub(kept.Fetched).Abs() >= fetchEvery, false
}

// Update fetches prices_url, or else LiteLLM's list, and keeps it in the state folder. A failure changes nothing.
func Update(ctx context.Context, c *config.Config, now time.Time) (Fetch, error) {
	address := cmp.Or(c.PricesURL, LiteLLMURL)
	fetch := Fetch{Address: config.MaskURL(address)}
	data, err := download(ctx, address)
	if err != nil {
		return fetch, fmt.Errorf("cannot fetch %s: %w", fetch.Address, err)
	}
	earlier, err := readStored(fetchedPath(c))
	if err != nil {
		earlier = &stored{}
	}
	next := &stored{Source: sourceID(address), Name: fetch.Address, Fetched: now, Text: data}
	var errConvert error
	if isLiteLLM(data) {
		fetch.Import, errConvert = convert(next, earlier)
	}
	if err := cmp.Or(errConvert, check(c, next, earlier)); err != nil {
		return fetch, fmt.Errorf("the list is not valid: %w", err)
	}
	fetch.Changed = !bytes.Equal(next.Text, earlier.Text)
	return fetch, next.write(fetchedPath(c))
}

// isLiteLLM looks for a key that a price file cannot have, since that may be JSON too.
func isLiteLLM(data []byte) bool {
	return bytes.Contains(data, []byte(`"input_cost_per_token"`)) && bytes.HasPrefix(bytes.TrimLeft(data, "\ufeff \t\r\n"), []byte("{"))
}

// convert turns a list's text into a price file. LiteLLM has only today's prices, so the earlier ones are carried over.
func convert(list, earlier *stored) (*litellm.Overlay, error) {
	current := pricing.Default()
	if earlier.Imported {
		var err error
		if current, err = pricing.Layered(earlier.layer()); err != nil {
			return nil, err
		}
	}
	overlay, err := litellm.Import(list.Name, list.Text, current, list.Fetched, nil)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err = overlay.Write(&text)
	list.Text, list.Imported = text.Bytes(), true
	return overlay, err
}

// check reads every entry of a list. It also refuses a list that would break the user's file, whose priced_as may name its models.
func check(c *config.Config, list, earlier *stored) error {
	root, err := yamlfile.Parse(list.Name, list.Text)
	if err != nil {
		return err
	}
	if entries, err := root.Entries(); err != nil || len(entries) == 0 {
		return errors.New(list.Name + " has no prices; it must be a price file, or LiteLLM's list")
	}
	whole := pricing.Layer{Name: list.Name, Text: list.Text}
	if _, err := pricing.Layered(whole); err != nil {
		return err
	}
	own, errOwn := readOwn(c)
	_, errBefore := pricing.Layered(slices.Insert(own, 0, earlier.layer())...)
	if errOwn == nil && errBefore == nil {
		_, err = pricing.Layered(slices.Insert(own, 0, list.layer())...)
	}
	return err
}
