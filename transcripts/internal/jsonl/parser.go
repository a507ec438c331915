package jsonl

// A Parser is [Parse] for many small documents in turn, such as a database's
// rows. It reuses its memory, so a result is valid only until the next call.
type Parser struct{ scanner scanner }

// Parse indexes the one JSON value in text.
func (p *Parser) Parse(text []byte) (Value, error) {
	if len(text) <= maxRecordBytes {
		if end, err := p.scanner.scan(text); err == nil && end == len(text) {
			return Value{s: &p.scanner}, nil
		}
	}
	return Parse(text) // for trailing space, or to word the error
}
