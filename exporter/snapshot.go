package exporter

import "time"

// Snapshot is the value of every series at one time. Nobody changes it once it is made.
type Snapshot struct {
	Time     time.Time
	Families []Family
	// ConstantLabels go on every series of a usage metric.
	ConstantLabels map[string]string
}

// Family is the series of one metric.
type Family struct {
	Metric *Metric
	Series []Series
}

// Series is one set of label values, and its value.
type Series struct {
	// Labels has a value for each of Metric.Labels. An empty value is no label.
	Labels []string
	// Value is that of a counter or gauge, and Distribution that of a histogram.
	Value        float64
	Distribution *Distribution
	// Created is the time of a counter's or histogram's first event, if known.
	Created time.Time
}

// NativeSchema is the resolution of native histograms: each bucket is 2^(2^-3), or 9%, wider than the last.
const NativeSchema = 3

// Distribution is the observations of a histogram. Its counts are not cumulative.
type Distribution struct {
	Count uint64
	Sum   float64
	// Buckets has a count for each of Metric.Bounds, and one for all above.
	Buckets []uint64
	// Native[i] counts the values up to 2^((NativeOffset+i)/8) and above the
	// bucket before, and Zeros the zeros. They are kept only if Metric.Native.
	Native       []uint64
	NativeOffset int
	Zeros        uint64
}
