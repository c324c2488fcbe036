#include "policy/catalogue/tables.h"

namespace redoubt::policy::catalogue {
namespace {

// Besides those that begin with a verb such as Describe, Get or List.
constexpr AwsActions kReadingAwsActions[] = {
    {"chime", "search"},
    {"dynamodb", "transactgetitems"},
    {"identitystore", "ismemberingroups"},
    {"logs", "filterlogevents"},
    {"s3", "select select-type"},
    {"verifiedpermissions", "*isauthorized*"},
};

// The services that name a read by its path. A verb there proves nothing, since the sandbox may
// have given it as a name.
constexpr KnownCall kReadingAwsCalls[] = {
    {"access-analyzer", "POST",
     "/access-preview/* /analyzed-resource /analyzer/findings/statistics /finding /findingv2 "
     "/policy/check-access-not-granted /policy/check-no-new-access /policy/check-no-public-access "
     "/policy/validation"},
    {"account", "POST", "/get* /listRegions"},
    {"account-access", "POST", "/applications-list /entitlements-list"},
    {"agent-registry", "POST",
     "/discoverable-records-batch /discoverable-records-search /registries-list "
     "/registries/*/discoverable-records-list /registries/*/records-list"},
    {"aidevops", "POST",
     "/agents/agent-space/*/pendingMessages /backlog/agent-space/*/goals/list "
     "/backlog/agent-space/*/recommendations/list /backlog/agent-space/*/tasks/list "
     "/journal/agent-space/*/executions /journal/agent-space/*/journalRecords "
     "/v1/agentspaces/*/associations/*/webhooks/list /v1/agentspaces/*/associations/list "
     "/v1/agentspaces/*/associations/validate /v1/agentspaces/list /v1/services/list"},
    {"amplifybackend", "POST",
     "/backend/*/api/*/details /backend/*/api/*/getModels /backend/*/auth/*/details "
     "/backend/*/details /backend/*/job/* /backend/*/storage/*/details /s3Buckets"},
    {"apigateway", "POST", "/v2/portals/*/preview"},
    {"appconfig", "POST", "/applications/*/configurationprofiles/*/validators"},
    {"appfabric", "POST", "/useraccess/batchget"},
    {"appflow resiliencehub", "POST", "/describe* /list*"},
    {"application-signals", "POST",
     "/auditFindings /budget-report /events /get* /grouping-attribute-definitions "
     "/list-instrumentation-configurations /service /service-dependencies /service-dependents "
     "/service-operations /service/states /slos"},
    {"auditmanager", "POST", "/assessmentReports/integrity"},
    {"aws-marketplace", "POST",
     "/2026-02-05/get* /2026-02-05/list* /2026-02-05/search* /BatchDescribeEntities "
     "/DescribeAssessment /List* /getBuyerDashboard"},
    {"backup", "POST",
     "/backup-access-point/recovery-point/* /backup-access-point/resource/* "
     "/backup/template/json/toPlan"},
    {"batch", "POST", "/v1/describe* /v1/getjobqueuesnapshot /v1/list*"},
    {"bedrock", "POST",
     "/agents/ /agents/*/agentaliases/ /agents/*/agentversions/ "
     "/agents/*/agentversions/*/actiongroups/ /agents/*/agentversions/*/agentcollaborators/ "
     "/agents/*/agentversions/*/knowledgebases/ /blueprints/ /blueprints/*/ "
     "/data-automation-libraries/ /data-automation-libraries/*/ "
     "/data-automation-libraries/*/entityType/*/entities/ "
     "/data-automation-libraries/*/entityType/*/entities/* "
     "/data-automation-libraries/*/library-ingestion-jobs/ "
     "/data-automation-libraries/*/library-ingestion-jobs/* /data-automation-projects/ "
     "/data-automation-projects/*/ /flows/validate-definition /getBlueprintOptimizationStatus/* "
     "/knowledgebases/ /knowledgebases/*/datasources/ /knowledgebases/*/datasources/*/documents "
     "/knowledgebases/*/datasources/*/documents/*/content "
     "/knowledgebases/*/datasources/*/documents/getDocuments "
     "/knowledgebases/*/datasources/*/get-ingested-document-acl "
     "/knowledgebases/*/datasources/*/ingestionjobs/ /listTagsForResource /model/*/count-tokens "
     "/sessions/ /sessions/*/invocationSteps/ /sessions/*/invocationSteps/* "
     "/sessions/*/invocations/"},
    {"bedrock-agentcore", "POST",
     "/browser-profiles /browsers /browsers/*/sessions/list /capacity-providers "
     "/capacity-providers/*/runtime-versions /code-interpreters /code-interpreters/*/sessions/list "
     "/configuration-bundles /configuration-bundles/*/versions /evaluators /identities/Get* "
     "/identities/List* /identities/api-key /identities/get-token-vault /identities/oauth2/token "
     "/identities/payment/token /memories/ /memories/*/actor/*/sessions "
     "/memories/*/actor/*/sessions/* /memories/*/actors /memories/*/extractionJobs "
     "/memories/*/memoryRecords /online-evaluation-configs /payments/get* /payments/list* "
     "/payments/managers-list /payments/managers/*/connectors-list /registry-records/search "
     "/runtimes/ /runtimes/*/runtime-endpoints/ /runtimes/*/versions/"},
    {"billingconductor controltower launchwizard ram ssm-sap", "POST", "/get* /list*"},
    {"braket", "POST", "/devices /jobs /quantum-tasks /spending-limits"},
    {"cases", "POST",
     "/domains-list /domains/* /domains/*/case-event-configuration /domains/*/cases-search "
     "/domains/*/cases/* /domains/*/cases/*/audit-history /domains/*/cases/*/related-items-search "
     "/domains/*/fields-batch /domains/*/fields-list /domains/*/fields/*/options-list "
     "/domains/*/layouts-list /domains/*/layouts/* /domains/*/list-cases-for-contact "
     "/domains/*/related-items-search /domains/*/rules-batch /domains/*/rules-list/ "
     "/domains/*/templates-list /domains/*/templates/*"},
    {"chatbot", "POST", "/describe* /get* /list*"},
    {"chime", "POST", "/emergency-calling/address"},
    {"cleanrooms", "POST",
     "/collaborations/*/batch-analysistemplates /collaborations/*/batch-schema "
     "/collaborations/*/batch-schema-analysis-rule /memberships/*/previewprivacyimpact"},
    {"clouddirectory", "POST",
     "/amazonclouddirectory/2017-01-11/directory/get "
     "/amazonclouddirectory/2017-01-11/directory/list /amazonclouddirectory/2017-01-11/facet "
     "/amazonclouddirectory/2017-01-11/facet/attributes "
     "/amazonclouddirectory/2017-01-11/facet/list /amazonclouddirectory/2017-01-11/index/targets "
     "/amazonclouddirectory/2017-01-11/object/attributes "
     "/amazonclouddirectory/2017-01-11/object/attributes/get "
     "/amazonclouddirectory/2017-01-11/object/children "
     "/amazonclouddirectory/2017-01-11/object/indices "
     "/amazonclouddirectory/2017-01-11/object/information "
     "/amazonclouddirectory/2017-01-11/object/parent "
     "/amazonclouddirectory/2017-01-11/object/parentpaths "
     "/amazonclouddirectory/2017-01-11/object/policy "
     "/amazonclouddirectory/2017-01-11/policy/attachment "
     "/amazonclouddirectory/2017-01-11/policy/lookup "
     "/amazonclouddirectory/2017-01-11/schema/applied "
     "/amazonclouddirectory/2017-01-11/schema/development "
     "/amazonclouddirectory/2017-01-11/schema/getappliedschema "
     "/amazonclouddirectory/2017-01-11/schema/json /amazonclouddirectory/2017-01-11/schema/managed "
     "/amazonclouddirectory/2017-01-11/schema/published /amazonclouddirectory/2017-01-11/tags "
     "/amazonclouddirectory/2017-01-11/typedlink/attributes/get "
     "/amazonclouddirectory/2017-01-11/typedlink/facet/attributes "
     "/amazonclouddirectory/2017-01-11/typedlink/facet/get "
     "/amazonclouddirectory/2017-01-11/typedlink/facet/list "
     "/amazonclouddirectory/2017-01-11/typedlink/incoming "
     "/amazonclouddirectory/2017-01-11/typedlink/outgoing"},
    {"cloudfront", "POST",
     "/2020-05-31/connection-functions /2020-05-31/connection-groups "
     "/2020-05-31/distribution-tenants /2020-05-31/distribution-tenants-by-customization "
     "/2020-05-31/distributionsByRealtimeLogConfig /2020-05-31/domain-conflicts /2020-05-31/get* "
     "/2020-05-31/trust-stores"},
    {"codeartifact", "POST",
     "/v1/authorization-token /v1/domain/repositories /v1/domains /v1/package-groups "
     "/v1/package-groups/sub-groups /v1/package/version/assets /v1/package/version/dependencies "
     "/v1/package/versions /v1/packages /v1/repositories /v1/tags"},
    {"codecatalyst", "POST",
     "/v1/accessTokens /v1/spaces /v1/spaces/*/devEnvironments /v1/spaces/*/eventLogs "
     "/v1/spaces/*/projects /v1/spaces/*/projects/*/devEnvironments/*/sessions "
     "/v1/spaces/*/projects/*/sourceRepositories "
     "/v1/spaces/*/projects/*/sourceRepositories/*/branches /v1/spaces/*/projects/*/workflowRuns "
     "/v1/spaces/*/projects/*/workflows"},
    {"codeguru-profiler", "POST", "/profilingGroups/*/frames/-/metrics"},
    {"codeguru-security", "POST", "/batchGetFindings"},
    {"codestar-notifications", "POST", "/describeNotificationRule /list*"},
    {"cognito-sync", "POST", "/identitypools/*/getBulkPublishDetails"},
    {"connect", "POST",
     "/attached-files/* /contact/list-real-time-analysis-segments-v2/*/* "
     "/data-tables/*/*/attributes /data-tables/*/*/values/describe /data-tables/*/*/values/list* "
     "/default-vocabulary-summary/* /entity-security-profiles-summary/* /flow-associations-batch/* "
     "/metrics/contact /metrics/current/* /metrics/data /metrics/historical/* /metrics/userdata/* "
     "/phone-number/list /phone-number/search-available "
     "/realtime-contact-analysis/analysis-segments /search* /vocabulary-summary/*"},
    {"connect-campaigns", "POST",
     "/campaigns-state /campaigns-summary /v2/campaigns-state /v2/campaigns-summary"},
    {"controlcatalog", "POST", "/common-controls /domains /get-control /list* /objectives"},
    {"datazone", "POST",
     "/v2/domains/*/get-portal-login-url /v2/domains/*/graph/query /v2/domains/*/listings/search "
     "/v2/domains/*/search* /v2/domains/*/types-search"},
    {"deadline", "POST",
     "/2023-10-12/batch-get* /2023-10-12/farms/*/fleets/*/workers/*/batchGetJobEntity "
     "/2023-10-12/farms/*/search/jobs /2023-10-12/farms/*/search/steps "
     "/2023-10-12/farms/*/search/tasks /2023-10-12/farms/*/search/workers"},
    {"detective", "POST",
     "/graph/datasources/get /graph/datasources/list /graph/members/get /graph/members/list "
     "/graphs/list /investigations/getInvestigation /investigations/list* /invitations/list "
     "/membership/datasources/get /orgs/adminAccountslist /orgs/describeOrganizationConfiguration"},
    {"devops-guru", "POST",
     "/accounts/overview /anomalies/insight/* /channels /event-sources /events /feedback /insights "
     "/insights/search /list-log-anomalies /monitoredResources /organization/health "
     "/organization/health/resource-collection /organization/insights "
     "/organization/insights/search /organization/overview /recommendations"},
    {"drs", "POST", "/Describe* /Get* /List*"},
    {"ds-data", "POST",
     "/GroupMemberships/List* /Groups/DescribeGroup /Groups/ListGroups /Groups/SearchGroups "
     "/Users/DescribeUser /Users/ListUsers /Users/SearchUsers"},
    {"eks", "POST", "/clusters/*/identity-provider-configs/describe /clusters/*/insights"},
    {"elemental-inference", "POST", "/v1/fixtures"},
    {"emr-containers", "POST", "/virtualclusters/*/endpoints/*/credentials"},
    {"end-user-messaging", "POST", "/v1/notify-code-verifications/validate"},
    {"entityresolution", "POST", "/matchingworkflows/*/matches"},
    {"es", "POST",
     "/2015-01-01/es/ccs/inboundConnection/search /2015-01-01/es/ccs/outboundConnection/search "
     "/2015-01-01/es/domain-info /2015-01-01/es/vpcEndpoints/describe "
     "/2015-01-01/packages/describe "
     "/2021-01-01/opensearch/application/*/describeDataSourceAttachment "
     "/2021-01-01/opensearch/application/*/listDataSourceAttachments "
     "/2021-01-01/opensearch/cc/inboundConnection/search "
     "/2021-01-01/opensearch/cc/outboundConnection/search /2021-01-01/opensearch/domain-info "
     "/2021-01-01/opensearch/insight-details /2021-01-01/opensearch/insights "
     "/2021-01-01/opensearch/vpcEndpoints/describe /2021-01-01/packages/describe"},
    {"execute-api", "POST",
     "/participant/attachment /participant/authentication-url /participant/transcript"},
    {"finspace-api", "POST",
     "/datasets/*/dataviewsv2/*/external-access-details /workingLocationV1"},
    {"geo", "POST",
     "/geofencing/v0/collections/*/forecast-geofence-events "
     "/geofencing/v0/collections/*/list-geofences /geofencing/v0/list-collections "
     "/maps/v0/list-maps /metadata/v0/jobs/list-jobs /metadata/v0/list-keys "
     "/places/v0/indexes/*/search/position /places/v0/indexes/*/search/suggestions "
     "/places/v0/indexes/*/search/text /places/v0/list-indexes "
     "/routes/v0/calculators/*/calculate/route /routes/v0/calculators/*/calculate/route-matrix "
     "/routes/v0/list-calculators /tracking/v0/list-trackers "
     "/tracking/v0/trackers/*/devices/*/list-positions /tracking/v0/trackers/*/get-positions "
     "/tracking/v0/trackers/*/list*"},
    {"geo-places", "POST",
     "/v2/autocomplete /v2/geocode /v2/reverse-geocode /v2/search* /v2/suggest"},
    {"geo-routes", "POST",
     "/v2/isolines /v2/optimize-waypoints /v2/route-matrix /v2/routes /v2/snap-to-roads"},
    {"groundstation", "POST", "/contacts /ephemerides /minute-usage"},
    {"guardduty", "POST",
     "/custom-detection-rule/rule /detector/*/coverage /detector/*/coverage/statistics "
     "/detector/*/findings /detector/*/findings/get /detector/*/findings/statistics "
     "/detector/*/freeTrial/daysRemaining /detector/*/investigation/list /detector/*/malware-scans "
     "/detector/*/member/detector/get /detector/*/member/get /detector/*/usage/statistics "
     "/malware-scan"},
    {"imagebuilder", "POST", "/GetMarketplaceResource /List*"},
    {"inspector-scan", "POST", "/scan/sbom"},
    {"inspector2", "POST",
     "/accountpermissions/list /cis/scan-configuration/list /cis/scan-result/check/list "
     "/cis/scan-result/details/get /cis/scan-result/resource/list /cis/scan/list "
     "/cis/scan/report/get /cluster/get /codesecurity/integration/get "
     "/codesecurity/integration/list /codesecurity/scan-configuration/associations/list "
     "/codesecurity/scan-configuration/get /codesecurity/scan-configuration/list "
     "/codesecurity/scan/get /codesnippet/batchget /configuration/get /connector/list "
     "/connectorscanconfigurations/list /coverage/list /coverage/statistics/list "
     "/delegatedadminaccounts/get /delegatedadminaccounts/list /ec2deepinspectionconfiguration/get "
     "/ec2deepinspectionstatus/member/batch/get /filters/list /findings/aggregation/list "
     "/findings/details/batch/get /findings/list /freetrialinfo/batchget /members/get "
     "/members/list /organizationconfiguration/describe /reporting/status/get /sbomexport/get "
     "/status/batch/get /usage/list /vulnerabilities/search"},
    {"iot", "POST",
     "/attached-policies/* /audit/findings /audit/suppressions/describe /audit/suppressions/list "
     "/command-executions /effective-policies /indices/buckets /indices/cardinality "
     "/indices/percentiles /indices/search /indices/statistics /policy-targets/* "
     "/security-profile-behaviors/validate /things/*/connectivity-data"},
    {"iotmanagedintegrations", "POST", "/managed-things-connectivity-data/*"},
    {"iotsitewise", "POST",
     "/computation-models/data-binding-usages /properties/batch/aggregates "
     "/properties/batch/history /properties/batch/latest /workspaces/*/get-capture-data "
     "/workspaces/*/searches/list"},
    {"iottwinmaker", "POST",
     "/metadata-transfer-jobs-list /tags-list /workspaces-list /workspaces/*/component-types-list "
     "/workspaces/*/entities-list /workspaces/*/entities/*/components-list "
     "/workspaces/*/entity-properties/history /workspaces/*/entity-properties/value "
     "/workspaces/*/properties-list /workspaces/*/scenes-list /workspaces/*/sync-jobs-list "
     "/workspaces/*/sync-jobs/*/resources-list"},
    {"iotwireless", "POST", "/metrics /position-estimate"},
    {"ivs", "POST", "/BatchGet* /Get* /List*"},
    {"ivschat oam", "POST", "/Get* /List*"},
    {"kinesisvideo", "POST",
     "/ListTagsForResource /describe* /get* /list* /v1/get-ice-server-config"},
    {"lakeformation", "POST", "/Describe* /Get* /List* /Search*"},
    {"lambda", "POST", "/2025-03-07/web-functions /2025-03-07/web-functions/*/list*"},
    {"lex", "POST",
     "/bots/ /bots/*/aggregatedutterances/ /bots/*/analytics/intentmetrics "
     "/bots/*/analytics/intentpaths /bots/*/analytics/intentstagemetrics "
     "/bots/*/analytics/sessionmetrics /bots/*/analytics/sessions "
     "/bots/*/analytics/utterancemetrics /bots/*/analytics/utterances /bots/*/botaliases/ "
     "/bots/*/botanalyzer/describe/*/ /bots/*/botanalyzer/history/ /bots/*/botversions/ "
     "/bots/*/botversions/*/botlocales/ /bots/*/botversions/*/botlocales/*/botrecommendations/ "
     "/bots/*/botversions/*/botlocales/*/botrecommendations/*/associatedtranscripts "
     "/bots/*/botversions/*/botlocales/*/botrecommendations/*/intents "
     "/bots/*/botversions/*/botlocales/*/customvocabulary/DEFAULT/list "
     "/bots/*/botversions/*/botlocales/*/generations /bots/*/botversions/*/botlocales/*/intents/ "
     "/bots/*/botversions/*/botlocales/*/intents/*/slots/ "
     "/bots/*/botversions/*/botlocales/*/slottypes/ /bots/*/replicas/ "
     "/bots/*/replicas/*/botaliases/ /bots/*/replicas/*/botversions/ /builtins/locales/*/intents/ "
     "/builtins/locales/*/slottypes/ /exports/ /testexecutions /testexecutions/*/results /testsets "
     "/testsets/*/records"},
    {"license-manager-linux-subscriptions", "POST", "/subscription/Get* /subscription/List*"},
    {"license-manager-user-subscriptions", "POST",
     "/identity-provider/ListIdentityProviders /instance/ListInstances "
     "/license-server/ListLicenseServerEndpoints /user/List*"},
    {"macie2", "POST",
     "/custom-data-identifiers/get /custom-data-identifiers/list /datasources/s3 "
     "/datasources/s3/statistics /datasources/search-resources /findings /findings/describe "
     "/findings/statistics /jobs/list /managed-data-identifiers/list /usage/statistics"},
    {"managedblockchain-query", "POST", "/batch-get-token-balance /get* /list*"},
    {"mediaconnect", "POST", "/v1/routerInputs /v1/routerNetworkInterfaces /v1/routerOutputs"},
    {"mediaconvert", "POST", "/2017-08-29/endpoints"},
    {"mediatailor", "POST", "/prefetchSchedule/*"},
    {"medical-imaging", "POST",
     "/datastore/*/imageSet/*/get* /datastore/*/imageSet/*/listImageSetVersions "
     "/datastore/*/searchImageSets"},
    {"mgn", "POST", "/Describe* /Get* /List* /network-migration/Get* /network-migration/List*"},
    {"migrationhub-strategy ssm-quicksetup", "POST", "/list*"},
    {"mpa", "POST",
     "/GetResourcePolicy /approval-teams/ /approval-teams/*/sessions/ /identity-sources/ "
     "/policies/ /policies/*/ /resource-policies/*/"},
    {"networkmanager", "POST",
     "/core-networks/*/core-network-routing-information /global-networks/*/network-routes"},
    {"nova-act", "POST",
     "/models /workflow-definitions /workflow-definitions/*/acts "
     "/workflow-definitions/*/workflow-runs /workflow-definitions/*/workflow-runs/*"},
    {"observabilityadmin", "POST", "/Get* /List* /ValidateTelemetryPipelineConfiguration"},
    {"omics", "POST",
     "/annotationStore/*/versions /annotationStores /import/annotations /import/variants "
     "/referencestore/*/importjobs /referencestore/*/references /referencestores "
     "/sequencestore/*/activationjobs /sequencestore/*/exportjobs /sequencestore/*/importjobs "
     "/sequencestore/*/readsets /sequencestore/*/upload/*/parts /sequencestore/*/uploads "
     "/sequencestores /shares /variantStores"},
    {"osis", "POST", "/2022-01-01/osis/listPipelineBlueprints /2022-01-01/osis/validatePipeline"},
    {"personalize", "POST", "/action-recommendations /personalize-ranking /recommendations"},
    {"pricingplanmanager", "POST", "/v1/GetSubscription /v1/ListSubscriptions"},
    {"profile", "POST",
     "/domains/*/batch-get-profiles /domains/*/calculated-attributes/*/batch-get-for-profiles "
     "/domains/*/identity-resolution-jobs/auto-merging-preview /domains/*/integrations "
     "/domains/*/matches /domains/*/object-types/*/attributes/*/statistics "
     "/domains/*/profiles/*/recommendations /domains/*/profiles/history-records "
     "/domains/*/profiles/objects /domains/*/profiles/search /domains/*/recommendations "
     "/domains/*/segments/*/membership /domains/*/workflows /integrations"},
    {"qbusiness", "POST", "/applications/*/relevant-content"},
    {"quicksight", "POST",
     "/accounts/*/flows/searchFlows /accounts/*/identity-context "
     "/accounts/*/namespaces/*/groups-search /accounts/*/quick-index/user-capacity "
     "/accounts/*/search/action-connectors /accounts/*/search/agents /accounts/*/search/analyses "
     "/accounts/*/search/apps /accounts/*/search/dashboards /accounts/*/search/data-sets "
     "/accounts/*/search/data-sources /accounts/*/search/folders /accounts/*/search/topics "
     "/accounts/*/search/topicsV2 /governance/limits/accounts/*/user-limits "
     "/v1/accounts/*/search/knowledge-bases /v1/accounts/*/search/spaces"},
    {"rbin", "POST", "/list-rules"},
    {"resource-explorer-2", "POST", "/BatchGetView /Get* /List* /Search"},
    {"resource-groups", "POST", "/get* /groups-list /list* /resources/search"},
    {"route53", "POST", "/2013-04-01/tags/*"},
    {"route53globalresolver", "POST", "/get-all-tags"},
    {"rum", "POST", "/appmonitor/*/data /appmonitors"},
    {"s3vectors", "POST", "/Get* /List* /QueryVectors"},
    {"sagemaker", "POST", "/BatchGet* /FeatureGroup/*/ListRecords /Get*"},
    {"sagemaker-geospatial", "POST", "/list* /search-raster-data-collection"},
    {"savingsplans", "POST", "/Describe* /ListTagsForResource"},
    {"schemas", "POST", "/v1/discover"},
    {"sdb", "POST", "/v2/GetExport /v2/ListExports"},
    {"security-ir", "POST",
     "/v1/cases/*/get-presigned-url /v1/cases/*/list* /v1/list-cases "
     "/v1/membership/*/batch-member-details /v1/memberships"},
    {"securityagent", "POST", "/BatchGet* /DescribePrivateConnection /Get* /List*"},
    {"securityhub", "POST",
     "/GetRemediationsV2 /ListExposuresByRemediationV2 /actionTargets/get /associations/batchGet "
     "/automationrules/get /configurationPolicyAssociation/batchget "
     "/configurationPolicyAssociation/get /configurationPolicyAssociation/list /findingHistory/get "
     "/findings /findingsTrendsv2 /findingsv2 /findingsv2/statistics /freetrial/statusv2/list "
     "/insights/get /members/get /resourcesTrendsv2 /resourcesv2 /resourcesv2/statistics "
     "/securityControls/batchGet /standards/get"},
    {"securitylake", "POST",
     "/v1/datalake/exceptions /v1/datalake/logsources/list /v1/datalake/sources"},
    {"ses", "POST",
     "/v2/email/contact-lists/*/contacts/list /v2/email/email-address-insights/ "
     "/v2/email/identity/certificates/list /v2/email/import-jobs/list /v2/email/list* "
     "/v2/email/metrics/batch /v2/email/reputation/entities /v2/email/resources/tenants/list "
     "/v2/email/tenants/get /v2/email/tenants/list /v2/email/tenants/resources/list "
     "/v2/email/vdm/recommendations"},
    {"signin", "POST", "/get* /list-resource-permission-statements /v1/introspect"},
    {"snow-device-management", "POST",
     "/managed-device/*/describe /managed-device/*/resources/ec2/describe /task/* "
     "/task/*/execution/*"},
    {"social-messaging", "POST",
     "/v1/whatsapp/call/permission/get /v1/whatsapp/media/get /v1/whatsapp/template/library"},
    {"ssm-guiconnect", "POST", "/GetConnectionRecordingPreferences"},
    {"ssm-incidents", "POST", "/batchGetIncidentFindings /getResourcePolicies /list*"},
    {"supportapp", "POST", "/control/get-account-alias /control/list*"},
    {"sustainability", "POST",
     "/v1/estimated-carbon-emissions /v1/estimated-carbon-emissions-dimension-values "
     "/v1/estimated-water-allocation /v1/estimated-water-allocation-dimension-values"},
    {"synthetics", "POST",
     "/canaries /canaries/last-run /canary/*/runs /group/*/resources /groups /resource/*/groups "
     "/runtime-versions"},
    {"tax", "POST", "/BatchGetTaxExemptions /Get* /List*"},
    {"tnb", "PUT",
     "/sol/nsd/v1/ns_descriptors/*/nsd_content/validate "
     "/sol/vnfpkgm/v1/vnf_packages/*/package_content/validate"},
    {"vpc-lattice", "POST", "/targetgroups/*/listtargets"},
    {"wellarchitected", "POST",
     "/notifications /workloads/*/checkSummaries /workloads/*/checks "
     "/workloads/*/milestonesSummaries /workloadsSummaries"},
    {"wickr", "POST", "/networks/*/users/uname-lookup"},
    {"wisdom", "POST",
     "/assistants/*/query /assistants/*/retrieve /assistants/*/searchSessions "
     "/knowledgeBases/*/search /knowledgeBases/*/search/messageTemplates "
     "/knowledgeBases/*/search/quickResponses"},
    {"workdocs", "POST", "/api/v1/search"},
    {"xray", "POST",
     "/EncryptionConfig /Get* /Groups /Insight /InsightEvents /InsightImpactGraph "
     "/InsightSummaries /List* /SamplingStatisticSummaries /SamplingTargets /ServiceGraph "
     "/TimeSeriesServiceStatistics /TraceGraph /TraceSummaries /Traces"},
};

}  // namespace

std::span<const AwsActions> reading_aws_actions() {
  return kReadingAwsActions;
}

std::span<const KnownCall> reading_aws_calls() {
  return kReadingAwsCalls;
}

}  // namespace redoubt::policy::catalogue
