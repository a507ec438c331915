package importer

import (
	"cmp"

	"hmem-import/importer/hindsight"
	"hmem-import/importer/internal/turns"
	"hmem-import/manifest"
)

// Figures of Hindsight 1.2.0; prompts were counted with the o200k vocabulary.
const (
	defaultChunkSize = 3000
	bytesPerToken    = 4
	// envelopeTokens is the context, metadata and date that go with each chunk.
	envelopeTokens = 80

	factsPerConsolidation = 8
	consolidationTokens   = 3000
	// assumedFactsPerChunk depends on the model, so consolidation is only a guide.
	assumedFactsPerChunk = 4
)

// promptTokens is the fixed part of each extraction call, by extraction mode.
var promptTokens = map[string]int{"concise": 2800, "verbose": 3500, "verbatim": 1600}

// Estimate is the work that the server's model will do. Output tokens depend on
// the model and are not in it.
type Estimate struct {
	// LLMCalls and InputTokens are for extraction.
	LLMCalls    int `json:"llm_calls"`
	InputTokens int `json:"input_tokens"`
	// Consolidation comes on top, later.
	Consolidation Work `json:"consolidation"`
}

// Work is an amount of calls to a model.
type Work struct {
	LLMCalls    int `json:"llm_calls"`
	InputTokens int `json:"input_tokens"`
}

func (e *Estimate) add(other Estimate) {
	e.LLMCalls += other.LLMCalls
	e.InputTokens += other.InputTokens
	e.Consolidation.LLMCalls += other.Consolidation.LLMCalls
	e.Consolidation.InputTokens += other.Consolidation.InputTokens
}

// pricing is what a chunk costs in one bank.
type pricing struct {
	chunkSize int
	// fixedTokens is zero where the bank calls no model.
	fixedTokens  int
	consolidates bool
}

// pricing follows the bank's own settings if the server was asked.
func (t *target) pricing(strategy string) pricing {
	settings := hindsight.Settings{Mission: t.route.Missions.Retain}
	if t.remote != nil && t.remote.exists {
		settings = t.remote.config.Effective
	}
	overrides := settings.Strategies[cmp.Or(strategy, t.route.Strategy, settings.DefaultStrategy)]
	if size, ok := overrides["retain_chunk_size"].(float64); ok {
		settings.ChunkSize = int(size)
	}
	if mode, ok := overrides["retain_extraction_mode"].(string); ok {
		settings.Mode = mode
	}
	p := pricing{chunkSize: cmp.Or(settings.ChunkSize, defaultChunkSize), consolidates: settings.Observations == nil || *settings.Observations}
	if settings.Mode != hindsight.ModeChunks {
		p.fixedTokens = cmp.Or(promptTokens[settings.Mode], promptTokens["concise"]) + envelopeTokens + len(settings.Mission)/bytesPerToken
	}
	return p
}

// forTurns prices a document. The server extracts only the chunks that differ
// from those it has, so turns before firstChanged are mostly free.
func (p pricing) forTurns(list []turns.Turn, firstChanged int) (cost Estimate, chunks int) {
	sizes, kept := turns.Chunks(list, p.chunkSize, firstChanged)
	bytes := 0
	for _, size := range sizes[kept:] {
		bytes += size
	}
	return p.forChunks(len(sizes)-kept, bytes), len(sizes)
}

// forRecord prices a queued document in full, since what the server kept of an
// earlier attempt is not known.
func (p pricing) forRecord(record *manifest.Document) Estimate {
	if record.ContentHash == "" || record.IsNote() {
		return Estimate{}
	}
	return p.forChunks(record.Chunks, record.Bytes)
}

func (p pricing) forChunks(chunks, bytes int) Estimate {
	var cost Estimate
	if p.fixedTokens > 0 {
		cost.LLMCalls, cost.InputTokens = chunks, chunks*p.fixedTokens+bytes/bytesPerToken
	}
	if p.consolidates {
		calls := (chunks*assumedFactsPerChunk + factsPerConsolidation - 1) / factsPerConsolidation
		cost.Consolidation = Work{LLMCalls: calls, InputTokens: calls * consolidationTokens}
	}
	return cost
}
