package inbox

// Repeat is a record that the inbox skipped, because its id had been handled.
type Repeat struct {
	ID string

	// Where the repeat was read. Claim and ClaimAll see only ids, and leave these zero.
	Topic     string
	Partition int32
	Offset    int64
}

// Repeats counts the records that this Inbox has skipped since New.
func (in *Inbox[Tx]) Repeats() int64 { return in.repeats.Load() }

func (in *Inbox[Tx]) reportRepeats(claims []claim, isNew []bool) {
	for i := range isNew {
		if isNew[i] {
			continue
		}
		in.repeats.Add(1)
		if in.config.OnRepeat != nil {
			in.config.OnRepeat(claims[i].Repeat)
		}
	}
}
