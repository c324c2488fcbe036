#include "policy/catalogue/tables.h"

namespace redoubt::policy::catalogue {
namespace {

constexpr AwsActions kIssuingAwsActions[] = {
    {kAny, "assume* get*token get*credentials get*accessdetails createpresigned*url"},
    {"acm", "exportcertificate"},
    {"appstream",
     "createappblockbuilderstreamingurl createimagebuilderstreamingurl createstreamingurl"},
    {"athena", "getsessionendpoint"},
    {"aws-marketplace", "getagreemententitlements"},
    {"cloudwatch", "getspacecredentialsfororganization"},
    {"codebuild", "createwebhook startsandboxconnection updatewebhook"},
    {"cognito-identity", "getcredentialsforidentity getopenidtokenfordeveloperidentity"},
    {"cognito-idp",
     "adduserpoolclientsecret admininitiateauth adminrespondtoauthchallenge associatesoftwaretoken "
     "createuserpoolclient describeuserpoolclient initiateauth respondtoauthchallenge "
     "updateuserpoolclient"},
    {"ec2", "createkeypair exportverifiedaccessinstanceclientconfiguration getpassworddata"},
    {"ec2-instance-connect", "sendserialconsolesshpublickey sendsshpublickey"},
    {"ecs", "executecommand"},
    {"elasticmapreduce",
     "getonclusterappuipresignedurl getpersistentappuipresignedurl getsessionendpoint"},
    {"evs", "getdepoturl"},
    {"gamelift", "createbuild getcomputeaccess getinstanceaccess requestuploadcredentials"},
    {"glue", "getsessionendpoint"},
    {"iam",
     "createaccesskey createloginprofile createservicespecificcredential "
     "resetservicespecificcredential updateloginprofile uploadsigningcertificate "
     "uploadsshpublickey"},
    {"invoicing", "getprocurementportalpreference"},
    {"iotsecuredtunneling", "opentunnel rotatetunnelaccesstoken"},
    {"kinesisanalytics", "createapplicationpresignedurl"},
    {"kms", "derivesharedsecret generatedatakeypair"},
    {"license-manager", "createtoken"},
    {"lightsail",
     "createbucketaccesskey createcontainerserviceregistrylogin createguisessionaccessdetails "
     "createkeypair downloaddefaultkeypair getrelationaldatabasemasteruserpassword"},
    {"payment-cryptography", "exportkey"},
    {"pcs", "registercomputenodegroupinstance"},
    {"redshift", "getclustercredentialswithiam"},
    {"route53domains", "transferdomaintoanotherawsaccount"},
    {"s3*", "session"},
    {"sagemaker", "createpartnerapppresignedurl startsession"},
    {"secretsmanager", "batchgetsecretvalue getsecretvalue"},
    {"ssm", "resumesession startsession"},
    {"storagegateway", "describechapcredentials"},
    {"wafv2", "createapikey listapikeys"},
};

constexpr KnownCall kIssuingAwsCalls[] = {
    {"aidevops", "PATCH", "/v1/agentspaces/*/associations/*"},
    {"aidevops", "POST", "/v1/agentspaces/*/associations"},
    {"airflow", "POST", "/clitoken/* /webtoken/*"},
    {"amplifyuibuilder", "POST", "/tokens/* /tokens/*/refresh"},
    {"apigateway", "GET", "/apikeys/*"},
    {"apigateway", "GET POST", "/apikeys"},
    {"appsync", "POST", "/v1/apis/*/apikeys"},
    {"awsssoportal", "GET", "/federation/credentials"},
    {"bedrock-agentcore", "POST",
     "/identities/api-key /identities/getworkloadaccesstoken "
     "/identities/getworkloadaccesstokenforjwt /identities/getworkloadaccesstokenforuserid "
     "/identities/oauth2/token /identities/payment/token"},
    {"chime", "GET", "/meetings/*/attendees/*"},
    {"chime", "GET POST", "/accounts/*/bots /accounts/*/bots/* /meetings/*/attendees"},
    {"chime", "POST", "/meetings"},
    {"chime", "PUT", "/meetings/*/attendees/*/capabilities"},
    {"codeartifact", "POST", "/v1/authorization-token"},
    {"codecatalyst", "PUT", "/v1/accesstokens /v1/spaces/*/projects/*/devenvironments/*/session"},
    {"connect", "GET", "/user/federate/*"},
    {"connect", "POST", "/contact/create-participant"},
    {"connect", "PUT", "/contact/assistant /contact/chat /contact/webrtc"},
    {"dataexchange", "GET", "/v1/jobs/*"},
    {"dataexchange", "GET PATCH", "/v1/data-sets/*/revisions/*/assets/*"},
    {"dataexchange", "POST", "/v1/jobs"},
    {"datazone", "GET", "/v2/domains/*/connections/* /v2/domains/*/environments/*/credentials"},
    {"datazone", "POST", "/v2/domains/*/get-portal-login-url"},
    {"deadline", "GET",
     "/2023-10-12/farms/*/fleets/*/read-roles /2023-10-12/farms/*/fleets/*/workers/*/fleet-roles "
     "/2023-10-12/farms/*/fleets/*/workers/*/queue-roles /2023-10-12/farms/*/queues/*/read-roles "
     "/2023-10-12/farms/*/queues/*/user-roles"},
    {"eks", "DELETE GET POST", "/eks-anywhere-subscriptions/*"},
    {"eks", "GET POST", "/eks-anywhere-subscriptions"},
    {"eks-auth", "POST", "/clusters/*/assume-role-for-pod-identity"},
    {"emr-containers", "POST", "/virtualclusters/*/endpoints/*/credentials"},
    {"emr-serverless", "GET", "/applications/*/sessions/*/endpoint"},
    {"execute-api", "POST", "/participant/connection"},
    {"finspace-api", "GET", "/credentials/programmatic"},
    {"finspace-api", "POST", "/datasets/*/dataviewsv2/*/external-access-details /user/*/password"},
    {"gameliftstreams", "POST", "/streamgroups/*/streamsessions/*/access"},
    {"grafana", "POST", "/workspaces/*/apikeys /workspaces/*/serviceaccounts/*/tokens"},
    {"health-agent", "GET", "/domain/*/patient-insights-job/*"},
    {"iot", "POST", "/keys-and-certificate /provisioning-templates/*/provisioning-claim"},
    {"iotmanagedintegrations", "POST", "/provisioning-profiles"},
    {"iotwireless", "POST", "/partner-accounts"},
    {"ivs", "POST", "/createparticipanttoken /createstage"},
    {"ivschat", "POST", "/createchattoken"},
    {"kinesisvideo", "POST", "/v1/get-ice-server-config"},
    {"lakeformation", "POST",
     "/assumedecoratedrolewithsaml /gettemporarydatalocationcredentials "
     "/gettemporarygluepartitioncredentials /gettemporarygluetablecredentials"},
    {"lambda", "POST", "/2025-09-09/microvms/*/auth-token /2025-09-09/microvms/*/shell-auth-token"},
    {"mediapackage", "GET PUT", "/channels/*"},
    {"mediapackage", "POST", "/channels"},
    {"mediapackage", "PUT",
     "/channels/*/configure_logs /channels/*/credentials "
     "/channels/*/ingest_endpoints/*/credentials"},
    {"pca-connector-scep", "GET", "/challengepasswords/*"},
    {"pca-connector-scep", "POST", "/challenges"},
    {"qapps", "POST", "/apps.createpresignedurl"},
    {"quicksight", "GET", "/accounts/*/dashboards/*/embed-url /accounts/*/session-embed-url"},
    {"quicksight", "POST",
     "/accounts/*/embed-url/anonymous-user /accounts/*/embed-url/registered-user "
     "/accounts/*/embed-url/registered-user-with-identity"},
    {"route53globalresolver", "GET POST", "/tokens/*"},
    {"s3", "GET", "/v20180820/accessgrantsinstance/dataaccess"},
    {"securityagent", "POST", "/updateintegration"},
    {"signin", "POST", "/v1/token"},
    {"sso-oauth", "POST", "/client/register /token"},
    {"tax", "POST", "/gettaxregistration"},
    {"wickr", "GET", "/networks/*/oidc"},
    {"wickr", "GET POST", "/networks/*/tdf"},
    {"wickr", "POST", "/networks/*/oidc/save"},
};

}  // namespace

std::span<const AwsActions> issuing_aws_actions() {
  return kIssuingAwsActions;
}

std::span<const KnownCall> issuing_aws_calls() {
  return kIssuingAwsCalls;
}

}  // namespace redoubt::policy::catalogue
