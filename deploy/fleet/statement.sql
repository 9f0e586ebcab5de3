-- A fleet's statement by month (UTC), team, user, repository, agent, provider and billing,
-- from the files of collector.yaml.
-- In the folder that has records/:   duckdb -csv < statement.sql
-- For another warehouse, replace "received" with its table of log records. See docs/fleet.md.
WITH scopes AS (
    SELECT unnest(flatten([r.scopeLogs FOR r IN resourceLogs])) AS s
    FROM read_json('records/*.jsonl', format = 'unstructured', columns = {
        resourceLogs: 'STRUCT(scopeLogs STRUCT(scope STRUCT(name VARCHAR), logRecords STRUCT(
            timeUnixNano BIGINT, observedTimeUnixNano BIGINT,
            attributes STRUCT(key VARCHAR, value STRUCT(stringValue VARCHAR, intValue VARCHAR, boolValue VARCHAR))[])[])[])[]'
    })
), logs AS (
    SELECT
        r.timeUnixNano, r.observedTimeUnixNano,
        map_from_entries([(a.key, coalesce(a.value.stringValue, a.value.intValue, a.value.boolValue)) FOR a IN r.attributes]) AS a
    FROM (SELECT unnest(s.logRecords) AS r FROM scopes WHERE s.scope.name = 'codex-exporter')
), received AS (
    SELECT
        a['id'] AS id,
        a['version']::BIGINT AS version,
        make_timestamp(timeUnixNano // 1000) AS time,
        observedTimeUnixNano AS published,
        a['team'] AS team,
        a['user'] AS "user",
        a['vcs.repository.name'] AS repo,
        a['agent'] AS agent,
        a['gen_ai.provider.name'] AS provider,
        a['billing'] AS billing,
        a['retracted']::BOOLEAN AS retracted,
        a['requests']::BIGINT AS requests,
        a['total_tokens']::BIGINT AS tokens,
        a['cost_nano_usd']::BIGINT AS cost,
        -- The rates are an estimate, or the log names no model and the price is that of a guess.
        a['cost_estimated']::BOOLEAN OR a['fallback']::BOOLEAN AND cost IS NOT NULL AS estimated
    FROM logs
), counted AS (
    -- The highest version of each id is the truth. Two machines that have one log can give the same version.
    SELECT *
    FROM received
    QUALIFY row_number() OVER (PARTITION BY id ORDER BY version DESC, tokens DESC, coalesce(billing, 'unknown') = 'unknown', published) = 1
), owners AS (
    -- A request stays with the team and user under which it was first published, on any machine.
    SELECT id, arg_min(team, (published, version)) AS team, arg_min("user", (published, version)) AS "user"
    FROM received
    GROUP BY id
)
SELECT
    strftime(time, '%Y-%m') AS month,
    coalesce(owners.team, 'unknown') AS team,
    coalesce(owners."user", 'unknown') AS "user",
    coalesce(repo, 'unknown') AS repo,
    agent,
    provider,
    coalesce(billing, 'unknown') AS billing,
    sum(requests) AS requests,
    sum(tokens) AS total_tokens,
    -- NULL if nothing has a price: unpriced usage is not free.
    sum(cost)::DECIMAL(28, 0) * 0.000000001 AS cost_usd,
    coalesce(sum(tokens) FILTER (cost IS NULL), 0) AS unpriced_tokens,
    coalesce(sum(tokens) FILTER (estimated), 0) AS estimated_tokens
FROM counted JOIN owners USING (id)
WHERE NOT retracted
GROUP BY ALL
ORDER BY ALL;
