// Package pricefile gathers the prices in force: the built-in table, over it the
// list that was last fetched, and over that the user's file.
package pricefile

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/text/wholefile"
	"github.com/codex-exporter/codex-exporter/pricing"
)

// Load fails if the user's file cannot be used. A fetched list that cannot be used is logged and left out.
func Load(c *config.Config, logger *slog.Logger) (*pricing.Table, error) {
	own, err := readOwn(c)
	if err != nil {
		return nil, err
	}
	return overFetched(c, own, logger)
}

// LoadAndKeep is Load that also keeps a copy of the user's file, for LastGood.
func LoadAndKeep(c *config.Config, logger *slog.Logger) (*pricing.Table, error) {
	own, err := readOwn(c)
	if err != nil {
		return nil, err
	}
	table, err := overFetched(c, own, logger)
	if err != nil || len(own) == 0 {
		return table, err
	}
	if err := (&stored{Source: sourceID(c.Prices), Text: own[0].Text}).write(lastGoodPath(c)); err != nil {
		logger.Warn("Cannot keep a copy of the price file", "err", err)
	}
	return table, nil
}

// LastGood is Load with the copy that LoadAndKeep made of the same file.
func LastGood(c *config.Config, logger *slog.Logger) (*pricing.Table, error) {
	kept, err := readStored(lastGoodPath(c))
	if err != nil || kept.Source != sourceID(c.Prices) {
		return nil, errors.New("there is no earlier copy of the price file")
	}
	return overFetched(c, []pricing.Layer{{Name: c.Prices, Text: kept.Text}}, logger)
}

// Paths lists the files that the prices are read from, whether or not they exist.
func Paths(c *config.Config) []string {
	if c.Prices == "" {
		return []string{fetchedPath(c)}
	}
	return []string{fetchedPath(c), c.Prices}
}

// readOwn returns the user's file as a layer, or no layer.
func readOwn(c *config.Config) ([]pricing.Layer, error) {
	if c.Prices == "" {
		return nil, nil
	}
	text, err := wholefile.Read(c.Prices)
	return []pricing.Layer{{Name: c.Prices, Text: text}}, err
}

func overFetched(c *config.Config, own []pricing.Layer, logger *slog.Logger) (*pricing.Table, error) {
	fetched, err := readStored(fetchedPath(c))
	if errors.Is(err, fs.ErrNotExist) {
		return pricing.Layered(own...)
	}
	if err == nil {
		table, errOfBoth := pricing.Layered(slices.Insert(own, 0, fetched.layer())...)
		if errOfBoth == nil {
			return table, nil
		}
		if _, err = pricing.Layered(fetched.layer()); err == nil {
			return nil, errOfBoth
		}
	}
	logger.Error(fmt.Sprintf("Cannot use the prices that were fetched, so some may be missing or old; run '%s'", pricing.UpdateCommand), "err", err)
	return pricing.Layered(own...)
}

// fetchedPath keeps the list of prices_url apart, so that it ends with that setting.
func fetchedPath(c *config.Config) string {
	if c.PricesURL == "" {
		return filepath.Join(c.StateDir, "prices", "litellm.gz")
	}
	return filepath.Join(c.StateDir, "prices", "url.gz")
}

func lastGoodPath(c *config.Config) string { return filepath.Join(c.StateDir, "prices", "file.gz") }
