package hindsight

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// Markers are kept as inactive directives. A directive is a row of its own, so two
// writers cannot overwrite each other as they can in the bank's config. Unlike a
// document it is neither extracted nor embedded, and only reflect reads it, and only
// if it is active. Should someone switch one on, its tag still keeps it out.
const (
	markerTag    = "hmem-import:markers-1"
	markerPrefix = "hmem-import: what was forgotten (keep, and leave inactive) "
)

type directive struct {
	ID      string   `json:"id,omitempty"`
	Name    string   `json:"name"`
	Content string   `json:"content"`
	Active  bool     `json:"is_active"`
	Tags    []string `json:"tags"`
}

type directivePage struct {
	Items []directive `json:"items"`
	Total int         `json:"total"`
}

// Why a bank takes no markers.
var (
	ErrMarkersForbidden = errors.New("the key may not use the bank's directives")
	ErrNoDirectives     = errors.New("the server, or a proxy before it, offers no directives")
)

// directives gives an empty page where the server has none.
func (b Bank) directives(ctx context.Context, limit, offset int) (page directivePage, err error) {
	query := fmt.Sprintf("?active_only=false&tags=%s&limit=%d&offset=%d", markerTag, limit, offset)
	err = b.client.call(ctx, http.MethodGet, b.path("directives")+query, nil, &page)
	if hasStatus(err, http.StatusForbidden) {
		return directivePage{}, ErrMarkersForbidden
	} else if isNotOffered(err) {
		return directivePage{}, nil
	}
	return page, err
}

// Markers returns the content of each call of [Bank.AddMarkers], some perhaps twice.
func (b Bank) Markers(ctx context.Context) ([]string, error) {
	var contents []string
	// The newest come first, so one that is added meanwhile repeats a row and hides none.
	for offset, first := 0, ""; ; {
		page, err := b.directives(ctx, pageSize, offset)
		for _, d := range page.Items {
			if slices.Contains(d.Tags, markerTag) && strings.HasPrefix(d.Name, markerPrefix) {
				contents = append(contents, d.Content)
			}
		}
		// Older servers give no total, and one without pages gives the same again.
		if offset += len(page.Items); len(page.Items) < pageSize || page.Items[0].ID == first {
			return contents, err
		}
		first = page.Items[0].ID
	}
}

// repositoryMark ends a directive's name, so that a bank whose documents were all forgotten can still be found.
func repositoryMark(repository string) string {
	sum := sha256.Sum256([]byte(repository))
	return fmt.Sprintf(" %x", sum[:6])
}

// HasMarkersOf reports whether some of the bank's latest markers were stored for a repository.
func (b Bank) HasMarkersOf(ctx context.Context, repository string) (bool, error) {
	page, err := b.directives(ctx, pageSize, 0)
	if errors.Is(err, ErrMarkersForbidden) {
		return false, nil
	}
	return slices.ContainsFunc(page.Items, func(d directive) bool { return strings.HasSuffix(d.Name, repositoryMark(repository)) }), err
}

// AddMarkers stores content in a bank that exists. repository is the bank's own, or "".
func (b Bank) AddMarkers(ctx context.Context, content, repository string) error {
	// A bank's template matches directives by name, so each has its own.
	sum := sha256.Sum256([]byte(content))
	var reply struct{}
	err := b.client.call(ctx, http.MethodPost, b.path("directives"),
		directive{Name: fmt.Sprintf("%s%x%s", markerPrefix, sum[:6], repositoryMark(repository)), Content: content, Tags: []string{markerTag}}, &reply)
	if hasStatus(err, http.StatusForbidden) {
		return ErrMarkersForbidden
	} else if isNotOffered(err) {
		return ErrNoDirectives
	}
	return err
}

// Revision is a value that changes when a document or a marker of the bank does. It takes
// two small requests, whatever the bank's size. That of a missing bank is empty.
// A few new documents whose ids start with ignored leave it as it is.
func (b Bank) Revision(ctx context.Context, ignored string) (string, error) {
	// A write is dated by the start of its transaction, so the last to land need not be the newest.
	const compared, asked = 8, 24
	var documents struct {
		Items []struct {
			ID      string `json:"id"`
			Hash    string `json:"content_hash"`
			Updated string `json:"updated_at"`
		} `json:"items"`
		Total int `json:"total"`
	}
	var markers directivePage
	requests, ctx := errgroup.WithContext(ctx)
	requests.Go(func() error {
		return b.client.call(ctx, http.MethodGet, fmt.Sprintf("%s?limit=%d", b.path("documents"), asked), nil, &documents)
	})
	requests.Go(func() (err error) {
		if markers, err = b.directives(ctx, 1, 0); errors.Is(err, ErrMarkersForbidden) {
			return nil
		}
		return err
	})
	if err := requests.Wait(); err != nil {
		return "", ignoreMissing(err)
	}
	newest := documents.Items[:0]
	for _, document := range documents.Items {
		if len(newest) == compared {
			break
		}
		if strings.HasPrefix(document.ID, ignored) {
			documents.Total--
		} else {
			newest = append(newest, document)
		}
	}
	sum := sha256.Sum256(fmt.Append(nil, newest, documents.Total, markers))
	return fmt.Sprintf("%x", sum[:12]), nil
}
